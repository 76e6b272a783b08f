"""Every channel, by its kind."""

from approvals.models import ChannelKind
from approvals.notify import chat, mail, webhooks
from approvals.notify.channel import Channel

CHANNELS: dict[str, Channel] = {
    ChannelKind.EMAIL: mail.CHANNEL,
    ChannelKind.APPRISE: chat.CHANNEL,
    ChannelKind.WEBHOOK: webhooks.CHANNEL,
}
