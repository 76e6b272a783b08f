"""Facts that stand in for a source's answers, where a card is routed and no source is asked."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from admission.base import jsontext
from admission.base.reasons import gettext_noop as _
from admission.card import hashes
from admission.card.document import Card
from admission.card.facts import Agent
from admission.policy import lookups
from admission.policy.assessment import assess
from admission.policy.lookups import Fetch
from admission.policy.matrix import Matrix
from admission.routing.lookups import ATTEMPTS_BEFORE_FAILING
from admission.state.card_state import LookupState
from admission.state.case import Case

GivenFacts = dict[str, Any]
"""What each lookup gives, by its name. One that is left out has failed."""


def fetches(card: Card, agent: Agent, matrix: Matrix, now: datetime) -> tuple[Fetch, ...]:
    """Returns the lookups that would be made. A card that is blocked for good without them causes none."""
    if not any(entry.lookups for name in matrix.patterns_for(card.subject.tool) for entry in matrix.tools[name]):
        return ()
    assessed = assess(card, agent, matrix, now)
    return () if assessed.unheld.blocks else assessed.fetches


def stated(card: Card, agent: Agent, matrix: Matrix, now: datetime, answers: Mapping[str, Any] | None) -> GivenFacts:
    """Returns the facts that the card would have if its sources gave these answers."""
    if not answers:
        return {}
    found = {each.name: kept(answers.get(each.name), each) for each in fetches(card, agent, matrix, now)}
    return {name: facts for name, facts in found.items() if facts is not None}


def kept(answer: Any, fetch: Fetch) -> Any:
    """Returns what the lookup keeps of an answer, or None if it would fail."""
    try:
        return lookups.facts_in(jsontext.dumps(answer).encode(), fetch.lookup.keep)
    except ValueError:
        return None


def put_on(case: Case, facts: GivenFacts) -> None:
    """Leaves a new card as it would be once each of its sources has answered, or failed for good."""
    case.replace_facts(facts)
    was_read = bool(facts) or not case.assessment.unheld.blocks
    for fetch in case.assessment.fetches:
        identity, address = (hashes.keyed(case.hash_key, each) for each in (fetch.identity, fetch.address))
        known = LookupState(connection=fetch.lookup.connection, identity=identity, address=address, due_at=case.now)
        if fetch.name in facts:
            known.read_at, known.read_after = case.now, ""
        elif was_read:
            known.failures, known.failure = ATTEMPTS_BEFORE_FAILING, _("None of its facts is stated.")
        case.state.lookups[fetch.name] = known
