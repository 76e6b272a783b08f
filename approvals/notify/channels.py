"""Every channel, by its kind."""

from approvals.models import ChannelKind
from approvals.notify import webhooks
from approvals.notify.channel import Channel

CHANNELS: dict[str, Channel] = {
    ChannelKind.WEBHOOK: webhooks.CHANNEL,
}
