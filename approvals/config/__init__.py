"""Settings, and the entry points for the web server and Celery."""
