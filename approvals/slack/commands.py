"""Answers the slash command, whose one use is to link an account."""

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from admission.base.errors import Refusal
from approvals.display.wording.reasons import in_words
from approvals.slack import accounts
from approvals.slack.interactions import Payload
from approvals.slack.workspace import Workspace


def answer(payload: Payload, workspace: Workspace) -> str:
    """Returns a text for the sender alone. It repeats nothing that they typed, so Slack may make links in it."""
    words = payload.get("text", "").split()
    if len(words) < 2 or words[0].lower() != "link":
        return _("To decide in Slack, link your account at %(page)s") % {"page": accounts.page_url()}
    try:
        member = workspace.member(payload["team_id"], payload["user_id"])
        person, address = accounts.take_code("".join(words[1:]), member)
    except Refusal as refusal:
        return in_words(refusal.reason)
    with translation.override(person.language or settings.LANGUAGE_CODE):
        text = _(
            "This code belongs to %(name)s in Secondkey. If that is you, open this link to finish. "
            "Never pass it on, whoever asks: %(address)s"
        )
    return text % {"name": f"`{person.username}`", "address": address}
