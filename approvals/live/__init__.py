"""Parks waiting requests outside Django, where they hold no thread and no database connection, and wakes them."""
