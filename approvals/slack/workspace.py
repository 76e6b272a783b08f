"""What the incoming side asks of Slack's Web API."""

from functools import cached_property

from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from admission.accounts import chat_links
from approvals.slack.client import web_client
from approvals.slack.forms import plain
from approvals.slack.interactions import Payload


class Workspace:
    def __init__(self) -> None:
        self.client, self._patient = web_client(), web_client()
        # A call that was refused for its rate has had no effect, so it is safe to repeat.
        self._patient.retry_handlers.append(RateLimitErrorRetryHandler(max_retry_count=2))

    @cached_property
    def team_id(self) -> str:
        return str(self.client.auth_test()["team_id"])

    def member(self, team_id: str, user_id: str) -> chat_links.Member:
        """Refuses anyone but a full member. Slack is asked each time, since a member may have been made a guest."""
        chat_links.check_workspace(team_id, self.team_id)
        user = self._patient.users_info(user=user_id)["user"]
        is_full = not any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger", "is_bot", "deleted")))
        name = f"{user.get('real_name') or ''} @{user.get('name') or user_id}".strip()
        member = chat_links.Member(user.get("team_id", ""), user_id, name, is_full)
        chat_links.check_member(member, self.team_id)
        return member

    def open_form(self, trigger_id: str, view: Payload) -> None:
        self.client.views_open(trigger_id=trigger_id, view=view)

    def tell(self, channel_id: str, user_id: str, text: str) -> None:
        """Shows a text to one person. A refusal may quote an agent, so it goes only where Slack reads no markup."""
        blocks = [{"type": "section", "text": plain(text)}]
        self._patient.chat_postEphemeral(channel=channel_id, user=user_id, text="Secondkey", blocks=blocks)
