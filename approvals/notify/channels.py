"""Every channel, by its kind."""

from approvals.notify.channel import Channel

CHANNELS: dict[str, Channel] = {}
