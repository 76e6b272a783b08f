"""Looks up what `admission` needs to know of other cards and of people."""

from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from inspect import unwrap
from itertools import takewhile
from operator import or_
from uuid import UUID

from django.db.models import Exists, Q, QuerySet
from django.utils.crypto import salted_hmac

from admission.card.facts import (
    HISTORY_PERIOD,
    OF_ANY_AGENT,
    Blocker,
    BlockKind,
    EarlierCard,
    Facts,
    History,
    HistoryKind,
    StandingTerms,
    remembered,
)
from admission.card.lifecycle import Status
from admission.policy.matrix import Limit
from admission.routing import conflicts
from admission.state.card_state import RunResult
from admission.state.case import Case
from approvals.cards import action_blocks
from approvals.core import standing_approvals
from approvals.core.memberships import by_group, look_up, members
from approvals.core.policy import Policy
from approvals.db.prepared import prepared
from approvals.models import ActionHistory, Agent, Card, RuleUse

_BLOCKERS_NAMED = 5


@dataclass(frozen=True)
class Gathered:
    facts: Facts
    waits_on: int | None = None
    """The id of the claim behind the first blocker."""


def gather(case: Case, card: Card, policy: Policy, person: str | None = None, *, routing: bool = False) -> Gathered:
    """`routing` says that a closed card is about to be routed again."""
    if not (routing or case.state.is_open or case.state.status is Status.TAKEN_OVER):
        return Gathered(Facts(policy.pauses, members(set(), {person} if person else set())))

    requirements = case.assessment.held
    groups = {requirements.default_reviewers}.union(*(each.groups for each in requirements.approvals))
    people = {vote.by for vote in case.state.votes} | ({person} if person else set())
    wanted = action_blocks.wanted_for(case, card.id)
    has_past = _has_past(case, card, wanted)
    # Claims before marks: a claim that ends leaves a mark, and the other order could miss both.
    blockers = _blockers(case, wanted) if has_past and requirements.writing else []
    history = History(
        blockers=tuple(blocker for blocker, _claim in blockers),
        earlier=_earlier(case, card) if has_past else {},
        failures=_failures(case, card) if has_past and requirements.writing else 0,
        uses=_uses(case, card),
        draw=_draw(case.state.digest),
    )
    memberships = look_up(groups, people)
    away = frozenset(name for _group, name, until in memberships if until and until > case.now)
    found = Facts(policy.pauses, by_group(memberships), history, _standing(case, card, policy), away)
    return Gathered(found, blockers[0][1] if blockers else None)


def _draw(digest: str) -> float:
    """The agent knows the digest, but not the key."""
    return int.from_bytes(salted_hmac("spot check", digest, algorithm="sha256").digest()[:6]) / 2**48


def _standing(case: Case, card: Card, policy: Policy) -> tuple[StandingTerms, ...]:
    if not any(each.standing_for for each in case.assessment.held.approvals):
        return ()
    same = {"agent_id": card.agent_id, "action": case.action_hash, "matrix_id": policy.version}
    return tuple(each.facts for each in standing_approvals.in_force(case.now).filter(**same))


def _has_past(case: Case, card: Card, wanted: action_blocks.Wanted) -> bool:
    """Most actions are new, and then this one query stands for those of claims, marks and runs."""
    return bool(_any_past(*wanted, card.agent_id, case.now - HISTORY_PERIOD))


@prepared
def _any_past(
    card_id: UUID,
    actions: tuple[str, ...],
    environment: str,
    target_keys: tuple[int, ...],
    now: datetime,
    agent_id: int,
    since: datetime,
) -> QuerySet[Agent, int]:
    marks, runs = unwrap(_marks)(agent_id, actions, since), unwrap(_results)(agent_id, actions[0], most=1)
    ways = [*action_blocks.each_way(card_id, actions, environment, target_keys, now), marks, runs]
    return Agent.objects.filter(reduce(or_, map(Exists, ways)), id=agent_id).values_list("id", flat=True)


def _blockers(case: Case, wanted: action_blocks.Wanted) -> list[tuple[Blocker, int]]:
    footprints = conflicts.footprints_against_claims(case)
    found: dict[Blocker, int] = {}
    for claim in sorted(action_blocks.near(*wanted), key=lambda each: each.id):
        held = claim.held
        for footprint in footprints:
            if blocker := conflicts.blocker(footprint, held, str(claim.card_id), case.now):
                found.setdefault(blocker, claim.id)
                break

    def precedence(entry: tuple[Blocker, int]) -> tuple[bool, bool, int]:
        """First what the agent can mend itself, and last what ends by itself."""
        blocker, claim_id = entry
        mendable = blocker.own and blocker.kind is BlockKind.EFFECT_UNKNOWN
        return not mendable, blocker.kind is BlockKind.IN_FLIGHT, claim_id

    return sorted(found.items(), key=precedence)[:_BLOCKERS_NAMED]


def _earlier(case: Case, card: Card) -> dict[HistoryKind, EarlierCard]:
    rows = _marks(card.agent_id, case.action_hashes, case.now - HISTORY_PERIOD)
    return remembered(
        (HistoryKind(kind), EarlierCard(card=str(at), by=by or None, reason=why)) for kind, at, by, why in rows
    )


@prepared
def _marks(
    agent_id: int, actions: tuple[str, ...], since: datetime
) -> QuerySet[ActionHistory, tuple[str, UUID, str, str]]:
    marks = ActionHistory.objects.filter(
        Q(agent_id=agent_id) | Q(kind__in=OF_ANY_AGENT), action__in=actions, at__gt=since
    )
    return marks.order_by("id").values_list("kind", "card_id", "by", "reason")


def _failures(case: Case, card: Card) -> int:
    latest = _results(card.agent_id, case.action_hash, most=case.assessment.unheld.terms.failure_threshold)
    return len(list(takewhile(lambda result: result == RunResult.FAILED, latest)))


@prepared
def _results(agent_id: int, action: str, *, most: int) -> QuerySet[Card, str]:
    # A run that never began, or whose result nobody knows, does not end a row of failures.
    runs = Card.objects.filter(agent_id=agent_id, action=action, result__in=[RunResult.SUCCEEDED, RunResult.FAILED])
    return runs.order_by("-admitted_at").values_list("result", flat=True)[:most]


def _uses(case: Case, card: Card) -> dict[str, int]:
    def count(rule: str, limit: Limit) -> int:
        recent = RuleUse.objects.filter(agent_id=card.agent_id, rule=rule, at__gt=case.now - limit.per)
        return recent[: limit.count].count()

    return {rule: count(rule, limit) for rule, limit in case.assessment.limits.items()}
