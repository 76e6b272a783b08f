"""Which rules of the matrix match a card."""

from dataclasses import dataclass

from admission.base import patterns
from admission.base.reasons import Reason, gettext_noop as _, listed, reason
from admission.card.document import Card, Effect
from admission.policy.catalogue import Profile
from admission.policy.conditions import Answers, Failure
from admission.policy.matrix import Route, Rule

_MISSED = {
    "route": _("A review or a choice goes only to approval rules that name no tool, effect or condition."),
    "tools": _("It is only for the tools %(wanted)s."),
    "environments": _("It is only for the environments %(wanted)s."),
    "agents": _("It is only for the agents %(wanted)s."),
    "effects": _("The card has none of the effects %(wanted)s."),
    "all_effects": _("The card has an effect other than %(wanted)s."),
    "when": _("Its condition is false: %(wanted)s"),
}


@dataclass(frozen=True)
class Match:
    rule: Rule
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
        text = _MISSED["all_effects" if self.missed == "effects" and self.rule.route is Route.AUTO else self.missed]
        return reason(self.missed, text, wanted=wanted if isinstance(wanted, str) else listed(wanted))


def match(rule: Rule, card: Card, agent: str, profile: Profile, call: Answers) -> Match:
    """Tests one rule. Invariant: a failed condition makes a `block` or `approval` rule apply, and no `auto` rule."""
    if card.action is None and (rule.route is not Route.APPROVAL or rule.tools or rule.effects or rule.when):
        return Match(rule, applies=False, missed="route")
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
        return Match(rule, applies=rule.route is not Route.AUTO, failure=failures[0], missed="when")
    applies = all(answers) if rule.route is Route.AUTO else any(answers)
    by_catalogue = rule.effects is None or not (profile.catalogue_effects - {Effect.UNKNOWN}).isdisjoint(rule.effects)
    return Match(rule, applies, applies_by_catalogue=applies and by_catalogue and on_catalogue is True, missed="when")


def _effects_match(rule: Rule, effects: frozenset[Effect]) -> bool:
    if rule.effects is None:
        return True
    if rule.route is Route.AUTO:
        return effects.issubset(rule.effects)
    return Effect.UNKNOWN in effects or not effects.isdisjoint(rule.effects)
