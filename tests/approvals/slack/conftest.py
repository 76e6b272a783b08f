from tests.support.slack_channel import posting  # noqa: F401
