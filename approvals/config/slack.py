"""Parses and checks the `SECONDKEY_SLACK_` variables."""

from dataclasses import dataclass, field

from django.core.exceptions import ImproperlyConfigured

from approvals.config.oidc import is_protected

_API_URL = "https://slack.com/api/"


@dataclass(frozen=True)
class Slack:
    bot_token: str = field(default="", repr=False)
    app_token: str = field(default="", repr=False)
    api_url: str = ""

    @property
    def is_set_up(self) -> bool:
        return bool(self.bot_token)


def parse(bot_token: str, app_token: str, api_url: str, public_url: str) -> Slack:
    if not (bot_token or app_token or api_url):
        return Slack()
    if not _is_token(bot_token, "xoxb-"):
        raise _error("BOT_TOKEN", "must be the app's Bot User OAuth Token, which begins with xoxb-.")
    if not _is_token(app_token, "xapp-"):
        raise _error("APP_TOKEN", "must be an app-level token with connections:write, which begins with xapp-.")
    if api_url and not is_protected(api_url):
        raise _error("API_URL", f"must be an https:// address such as {_API_URL}.")
    if not public_url:
        raise _error("BOT_TOKEN", "needs SECONDKEY_URL, to which the links in Slack lead. It need not be public.")
    return Slack(bot_token, app_token, (api_url or _API_URL).rstrip("/") + "/")


def _is_token(text: str, prefix: str) -> bool:
    return text.startswith(prefix) and text.isascii() and text.isprintable() and " " not in text


def _error(name: str, cause: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"SECONDKEY_SLACK_{name} {cause}")
