"""Django's database cache, in which attempts to sign in are counted."""

from collections.abc import Callable
from typing import Any

from django.core.cache.backends import db
from django.db import OperationalError, connection, transaction


class DatabaseCache(db.DatabaseCache):
    def _base_set(self, *arguments: Any, **options: Any) -> bool:
        """Raises on a failed write. Django hides it, so a full disk would look like too many attempts."""
        outages = []

        def watch(execute: Callable[..., Any], *query: Any) -> Any:
            try:
                return execute(*query)
            except OperationalError as error:
                outages.append(error)
                raise

        # A transaction around Django's, so that the commit fails here.
        with transaction.atomic(), connection.execute_wrapper(watch):
            is_stored: bool = super()._base_set(*arguments, **options)  # type: ignore[misc]
            if outages:
                raise outages[0]
        return is_stored
