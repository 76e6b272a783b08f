"""Makes the client of Slack's Web API."""

from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from slack_sdk import WebClient

_SECONDS = 10


def is_set_up() -> bool:
    return bool(settings.SLACK.is_set_up)


def web_client() -> "WebClient":
    """The client repeats nothing by itself, since the default would post twice after a dropped connection."""
    from slack_sdk import WebClient

    slack = settings.SLACK
    return WebClient(slack.bot_token, base_url=slack.api_url, timeout=_SECONDS, retry_handlers=[])
