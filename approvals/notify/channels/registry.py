"""Every channel, by its kind."""

from approvals.models import ChannelKind
from approvals.notify.channels import chat, mail, webhook
from approvals.notify.channels.base import Channel

CHANNELS: dict[str, Channel] = {
    ChannelKind.EMAIL: mail.CHANNEL,
    ChannelKind.APPRISE: chat.CHANNEL,
    ChannelKind.WEBHOOK: webhook.CHANNEL,
}
