"""The calls that put a message into a channel. Each raises `NotSent`, with a text that admins may read."""

import re
from collections.abc import Callable
from datetime import timedelta
from http.client import HTTPException
from typing import Any

from django.utils.translation import gettext_noop as _

from approvals.models import SlackMessage
from approvals.notify.channels.base import NotSent
from approvals.slack.client import web_client
from approvals.slack.message import Content

# Slack's clock is not ours.
_CLOCK_MARGIN = timedelta(minutes=5)
_NO_CHANNEL = _("Slack has no such channel, or the app is not in it. Invite the app there with /invite.")
_NO_TOKEN = _("Slack refused the token in SECONDKEY_SLACK_BOT_TOKEN.")
_CAUSES = {
    "channel_not_found": _NO_CHANNEL,
    "not_in_channel": _NO_CHANNEL,
    "is_archived": _("The channel is archived."),
    "invalid_auth": _NO_TOKEN,
    "token_revoked": _NO_TOKEN,
    "account_inactive": _NO_TOKEN,
    "missing_scope": _("The Slack app lacks a scope. Compare it with the manifest in the manual."),
    "ratelimited": _("Slack asked for a pause."),
}


class Refused(NotSent):
    def __init__(self, code: str, retry_after: timedelta | None = None) -> None:
        super().__init__(_CAUSES.get(code, f"Slack: {code}"), retry_after)
        self.code = code


def channel_info(channel_id: str) -> dict[str, Any]:
    info: dict[str, Any] = _call(web_client().conversations_info, channel=channel_id)["channel"]
    return info


def post(message: SlackMessage, content: Content) -> str:
    """Returns the new message's `ts`."""
    inert = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return str(_call(web_client().chat_postMessage, **_arguments(message, content), **inert)["ts"])


def update(message: SlackMessage, ts: str, content: Content) -> None:
    try:
        _call(web_client().chat_update, ts=ts, **_arguments(message, content))
    except Refused as refusal:
        # Someone has deleted it, and would not want it back.
        if refusal.code != "message_not_found":
            raise


def find(message: SlackMessage) -> str:
    """Returns the `ts` of a message whose posting got no answer, if Slack has it and lets the app look."""
    oldest = str(int((message.at - _CLOCK_MARGIN).timestamp()))
    try:
        history = _call(web_client().conversations_history, channel=message.channel_id, oldest=oldest, limit=999)
    except Refused as refusal:
        if refusal.code != "missing_scope":
            raise
        return ""
    marked = (each for each in history["messages"] if each.get("blocks"))
    return next((each["ts"] for each in marked if each["blocks"][0].get("block_id") == str(message.id)), "")


def _arguments(message: SlackMessage, content: Content) -> dict[str, Any]:
    first, *rest = content.blocks
    marked = [first | {"block_id": str(message.id)}, *rest]
    return {"channel": message.channel_id, "text": content.text, "blocks": marked, "parse": "none"}


def _call(method: Callable[..., Any], **arguments: Any) -> Any:
    from slack_sdk.errors import SlackApiError

    try:
        return method(**arguments)
    except SlackApiError as error:
        response = error.response
    except (OSError, HTTPException):
        raise NotSent(_("Slack was not reached, or did not answer in time.")) from None
    if response.status_code == 429:
        wait = next((str(value) for name, value in response.headers.items() if name.lower() == "retry-after"), "")
        raise Refused("ratelimited", timedelta(seconds=int(wait[:6]) if wait.isdecimal() else 60))
    code = str(response.get("error"))
    raise Refused(code if re.fullmatch(r"\w{1,60}", code) else f"HTTP {response.status_code}")
