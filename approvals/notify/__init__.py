"""The outbox: it turns events into deliveries, and sends them by email, chat and webhook."""
