"""The one way in which an event is stored."""

from approvals.models import Event, News


def add(events: list[Event]) -> None:
    Event.objects.bulk_create(events)
    News.objects.bulk_create(News(event=each) for each in events)
