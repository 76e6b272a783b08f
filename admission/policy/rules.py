"""Which rules and budgets of the matrix match a card."""

from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from admission.base import patterns
from admission.base.reasons import Reason, gettext_noop as _, listed, reason
from admission.card.document import Card, Effect
from admission.policy.catalogue import Profile
from admission.policy.conditions import Answers, Failure
from admission.policy.matrix import Filters, Matrix, Route, Rule

_MISSED = {
    "route": _("A review, a choice or a question goes only to approval rules that name no tool, effect or condition."),
    "tools": _("It is only for the tools %(wanted)s."),
    "environments": _("It is only for the environments %(wanted)s."),
    "agents": _("It is only for the agents %(wanted)s."),
    "effects": _("The card has none of the effects %(wanted)s."),
    "all_effects": _("The card has an effect other than %(wanted)s."),
    "when": _("Its condition is false: %(wanted)s"),
    "within": _("Not all of the budgets %(wanted)s count this card."),
    "during": _("It applies only during the hours of %(wanted)s."),
    "outside": _("It applies only outside the hours of %(wanted)s."),
}


Matched = TypeVar("Matched", bound=Filters)


@dataclass(frozen=True)
class Match(Generic[Matched]):
    rule: Matched
    applies: bool
    applies_by_catalogue: bool = False
    """It would apply whatever the agent had claimed."""
    failure: Failure | None = None
    missed: str | None = None
    """The first of the rule's keys that the card did not meet."""

    @property
    def why_not(self) -> Reason | None:
        if self.applies or self.missed is None:
            return None
        if self.failure is not None:
            return reason("condition_error", _("Its condition failed: %(cause)s"), cause=self.failure.cause)
        wanted = getattr(self.rule, self.missed)
        text = _MISSED["all_effects" if self.missed == "effects" and _is_automatic(self.rule) else self.missed]
        return reason(self.missed, text, wanted=wanted if isinstance(wanted, str) else listed(wanted))


def match(rule: Rule, card: Card, agent: str, profile: Profile, call: Answers, counted_by: Set[str]) -> Match[Rule]:
    """Tests one rule, whatever the hour. `counted_by` names the budgets that count the card."""
    if card.action is None and (rule.route is not Route.APPROVAL or rule.tools or rule.effects or rule.when):
        return Match(rule, applies=False, missed="route")
    found = match_filters(rule, card, agent, profile, call)
    if found.applies and rule.within and not counted_by >= set(rule.within):
        return Match(rule, applies=False, missed="within")
    return found


def at_this_hour(found: Match[Rule], matrix: Matrix, now: datetime) -> Match[Rule]:
    rule = found.rule
    if not (found.applies and rule.schedules) or matrix.is_in_hours(rule, now):
        return found
    is_early_or_late = rule.during and not matrix.schedules[rule.during].contains(now)
    return Match(rule, applies=False, missed="during" if is_early_or_late else "outside")


def match_filters(rule: Matched, card: Card, agent: str, profile: Profile, call: Answers) -> Match[Matched]:
    """Invariant: a failed condition makes a budget or a `block` or `approval` rule apply, and no `auto` rule."""
    for key, name in (("tools", card.subject.tool), ("environments", card.environment or ""), ("agents", agent)):
        if (allowed := getattr(rule, key)) is not None and not patterns.matches(name, allowed):
            return Match(rule, applies=False, missed=key)
    if not _effects_match(rule, profile.effects):
        return Match(rule, applies=False, missed="effects")

    targets = profile.targets if profile.targets_failure is None else profile.targets_failure
    on_all = on_catalogue = call.is_true(rule.when, targets) if rule.when else True
    if rule.when and profile.targets_failure is None and profile.catalogue_targets != profile.targets:
        on_catalogue = call.is_true(rule.when, profile.catalogue_targets)
    # A declared target must neither talk a card out of a strict rule nor into an automatic one.
    answers = [on_all, on_catalogue] if profile.catalogue_targets else [on_all]
    if failures := [answer for answer in answers if isinstance(answer, Failure)]:
        return Match(rule, applies=not _is_automatic(rule), failure=failures[0], missed="when")
    applies = all(answers) if _is_automatic(rule) else any(answers)
    by_catalogue = rule.effects is None or not (profile.catalogue_effects - {Effect.UNKNOWN}).isdisjoint(rule.effects)
    return Match(rule, applies, applies_by_catalogue=applies and by_catalogue and on_catalogue is True, missed="when")


def _is_automatic(rule: Filters) -> bool:
    return isinstance(rule, Rule) and rule.route is Route.AUTO


def _effects_match(rule: Filters, effects: frozenset[Effect]) -> bool:
    if rule.effects is None:
        return True
    if _is_automatic(rule):
        return effects.issubset(rule.effects)
    return Effect.UNKNOWN in effects or not effects.isdisjoint(rule.effects)
