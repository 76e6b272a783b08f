"""Every channel, by its kind."""

from approvals.models import ChannelKind
from approvals.notify.channels import chat, mail, webhook
from approvals.notify.channels.base import Channel

CHANNELS: dict[str, Channel] = {
    ChannelKind.EMAIL: mail.CHANNEL,
    ChannelKind.APPRISE: chat.CHANNEL,
    ChannelKind.WEBHOOK: webhook.CHANNEL,
}


def register(kind: ChannelKind, channel: Channel) -> None:
    """For a channel that has a package of its own, above this one. `approvals.apps` calls it."""
    CHANNELS[kind] = channel
