"""The one door for outbound HTTP. Its callers say which addresses they may reach, and for how long."""
