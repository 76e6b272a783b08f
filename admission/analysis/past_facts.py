"""What a matrix would have looked up for a past card, as far as the stored facts tell."""

from collections.abc import Callable
from dataclasses import dataclass

from admission.analysis import fact_paths, given_facts
from admission.analysis.given_facts import GivenFacts
from admission.analysis.past_cards import PastCard
from admission.policy.lookups import Fetch
from admission.policy.matrix import Matrix


@dataclass(frozen=True)
class Recalled:
    stored_as: dict[Fetch, str | None]
    """For each lookup that can be repeated, the name of its stored facts. None if nothing reads what it gives."""
    is_complete: bool
    """If not, the matrix reads facts that were never stored. Their lookups count as failed."""

    def facts(self, read_stored: Callable[[], GivenFacts]) -> GivenFacts:
        """A lookup that failed then fails again."""
        stored = read_stored() if any(self.stored_as.values()) else {}
        facts = {}
        for fetch, name in self.stored_as.items():
            if name is None or name in stored:
                kept = given_facts.kept(stored[name], fetch) if name else None
                facts[fetch.name] = {} if kept is None else kept
        return facts


def recalled(past: PastCard, matrix: Matrix) -> Recalled:
    stored_as: dict[Fetch, str | None] = {}
    if not (wanted := given_facts.fetches(past.card, past.agent, matrix, past.example.at)):
        return Recalled(stored_as, is_complete=True)
    made = given_facts.fetches(past.card, past.agent, past.version(), past.example.at)
    sources = [rule.when for rule in matrix.rules_naming(*past.names)]
    sources += [source for each in matrix.budgets_for(past.example.tool) for source in (each.when, each.sum, each.by)]
    read = [path for source in sources for path in fact_paths.read_by(source)]
    for fetch in wanted:
        needed = [field for field in fetch.lookup.keep if any(path.touches(fetch.name, field) for path in read)]
        alike = sorted((each for each in made if _has(each, fetch, needed)), key=lambda each: each.name != fetch.name)
        if alike or not needed:
            stored_as[fetch] = alike[0].name if alike else None
    return Recalled(stored_as, is_complete=len(stored_as) == len(wanted))


def _has(made: Fetch, wanted: Fetch, fields: list[str]) -> bool:
    """Whether a lookup that was made asked the same source the same, and kept these fields whole."""
    is_same = (made.lookup.connection, made.path) == (wanted.lookup.connection, wanted.path)
    return is_same and all(any(f"{field}.".startswith(f"{each}.") for each in made.lookup.keep) for field in fields)
