"""The one way in which an event is stored."""

from collections.abc import Iterable

from approvals.audit import chain, entries, macs
from approvals.models import Card, Event, News


def add(events: list[Event], records: Iterable[object] = (), card: Card | None = None) -> list[News]:
    """With the records that they tell of. What a decision or an admission was about is taken from `card` itself."""
    Event.objects.bulk_create(events)
    agent = card.agent.name if card else None
    told = (each for each in records if isinstance(each, entries.Told))
    made = entries.of(((each, agent) for each in events), told, lambda *_: card.content.true_seal if card else "")
    digests = {each.event.id: chain.digest(each.plain) for each in made}
    news = [News(event_id=id_, digest=digest, mac=macs.of_news(id_, digest)) for id_, digest in digests.items()]
    return News.objects.bulk_create(news)
