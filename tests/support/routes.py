"""Lists the routes of a URLconf, for tests that must cover every one."""

from django.urls import URLResolver


def routes(patterns, above=()):
    """Yields each route as its patterns from the outermost in, and its view."""
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, (*above, each.pattern))
        else:
            yield (*above, each.pattern), each.callback
