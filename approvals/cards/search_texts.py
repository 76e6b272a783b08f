"""Adds the words of one transition to the text by which a card is searched."""

from collections.abc import Iterator

from django.db.models import Model

from admission.engine import Result
from admission.policy.requirements import Requirements
from admission.state.case import Case
from admission.state.events import EventType
from approvals.db import rows
from approvals.display.values import titles
from approvals.gists import Gist
from approvals.models import Card, Decision, Observation, Outcome, Revision, SearchText
from approvals.models.search import as_text, values_of


def store(batch: rows.Batch, card: Card, result: Result, records: list[Model], gist_before: str) -> None:
    case, before = result.case, result.before.requirements if result.before else None
    erasable, requirements = list(_written_by_agents_and_observers(case, records)), case.state.requirements
    decisions = (each for each in records if isinstance(each, Decision))
    lasting = [text for each in decisions for text in (each.by.username, each.reason, *values_of(each.details))]
    if erased := next((each for each in case.events if each.type is EventType.ERASED), None):
        SearchText.objects.filter(card=card, erasable=True).delete()
        erasable = [*values_of(case.card.plain()), *requirements.rules]
        lasting.append(erased.data.get("reason", ""))
    elif not case.state.erasure and (before is None or _targets_and_rules(before) != _targets_and_rules(requirements)):
        erasable += _targets_and_rules(requirements)
    erasable += _new_title(card.gist_text, gist_before)
    texts = [(True, as_text(erasable)), (False, as_text(lasting))] if erasable or lasting else []
    batch.insert(rows.new(SearchText, card_id=card.id, text=text, erasable=kind) for kind, text in texts if text)


def _new_title(gist: str, gist_before: str) -> list[str]:
    if gist == gist_before or not (title := Gist.model_validate_json(gist).title):
        return []
    return [] if title == Gist.model_validate_json(gist_before).title else [titles.for_search(title)]


def _targets_and_rules(requirements: Requirements) -> list[str]:
    return [*requirements.targets, *requirements.rules]


def _written_by_agents_and_observers(case: Case, records: list[Model]) -> Iterator[str]:
    for record in records:
        if isinstance(record, Revision) and not record.is_refresh:
            yield from values_of(case.card.plain())
        elif isinstance(record, Outcome | Observation | Decision) and record.content:
            yield from values_of(record.content.value)
