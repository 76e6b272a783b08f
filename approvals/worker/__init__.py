"""Celery's app, its tasks, and the scheduler that starts them when they are due."""
