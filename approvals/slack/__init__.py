"""Deciding in Slack. `slack_sdk` is imported only inside functions, or by modules that load once Slack is set up."""
