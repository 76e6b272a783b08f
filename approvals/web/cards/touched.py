"""What a card's page says of the other actions that lately touched the same things."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from admission.routing import target_index
from admission.state.case import Case
from approvals.cards import queries, touches
from approvals.cards.touches import Toucher
from approvals.display.values.forms import money
from approvals.models import Card, User

_LATELY = timedelta(weeks=1)
_MOST_TOOLS = 5
_MOST_LINKS = 5
_CANDIDATES_FOR_LINKS = 50


@dataclass(frozen=True)
class Tally:
    """The admissions of one tool, in one period. It counts cards that the viewer may not open."""

    is_today: bool
    count: int
    total: str


@dataclass(frozen=True)
class ToolTouches:
    tool: str
    tallies: list[Tally]
    links: list[Toucher]
    """The latest of the cards that the viewer may open."""


@dataclass(frozen=True)
class Touched:
    lookup: str
    """The name of the lookup whose address they share. It is empty if they share a target."""
    tools: list[ToolTouches]
    more_tools: int
    may_be_more: bool


def of_card(card: Card, case: Case, viewer: User) -> list[Touched]:
    found: dict[frozenset[Toucher], Touched] = {}
    for lookup, keys in _subjects(card, case):
        others, may_be_more = touches.others_since(card, keys, case.now - _LATELY)
        # A target often names the very thing that is looked up.
        if others and frozenset(others) not in found:
            # The card's own tool comes first.
            by_tool: dict[str, list[Toucher]] = defaultdict(list, {card.tool: []})
            for each in others:
                by_tool[each.tool].append(each)
            groups = [each for each in by_tool.values() if each]
            tools = [_of_tool(each, case, viewer) for each in groups[:_MOST_TOOLS]]
            found[frozenset(others)] = Touched(lookup, tools, len(groups) - len(tools), may_be_more)
    return list(found.values())


def repeats_today(found: list[Touched], card: Card) -> tuple[str, Tally] | None:
    """Picks what the first screen must say: that this very tool, which is risky, has touched the same today."""
    if not card.is_open or card.state.requirements.mild:
        return None
    own = ((subject.lookup, each.tallies[0]) for subject in found for each in subject.tools if each.tool == card.tool)
    return next((pair for pair in own if pair[1].is_today), None)


def _subjects(card: Card, case: Case) -> Iterator[tuple[str, set[int]]]:
    state = case.state
    # Outside its contract, an agent could name any target.
    if state.erasure or not state.requirements.in_contract:
        return
    for name, lookup in state.lookups.items():
        yield name, target_index.of_addresses([lookup.address])
    if state.requirements.targets:
        yield "", target_index.to_look_up(card.environment, state.requirements.targets)


def _of_tool(week: list[Toucher], case: Case, viewer: User) -> ToolTouches:
    midnight = timezone.localtime(case.now).replace(hour=0, minute=0, second=0, microsecond=0)
    today = [each for each in week if each.at >= midnight]
    tallies = [_tally(today, is_today=True)] if today else []
    if len(week) > len(today):
        tallies.append(_tally(week, is_today=False))
    latest = week[:_CANDIDATES_FOR_LINKS]
    among = queries.visible_to(viewer).filter(id__in=[each.card_id for each in latest])
    visible = set(among.values_list("id", flat=True))
    return ToolTouches(week[0].tool, tallies, [each for each in latest if each.card_id in visible][:_MOST_LINKS])


def _tally(touchers: list[Toucher], *, is_today: bool) -> Tally:
    total = touches.total(touchers)
    return Tally(is_today, len(touchers), (money.money_text(*total) or money.number_text(total[0])) if total else "")
