"""Which rules of the matrix match a card."""

from dataclasses import dataclass

from admission import patterns
from admission.card import Card, Effect
from admission.catalogue import Profile
from admission.conditions import Call, Failure
from admission.matrix import Route, Rule


@dataclass(frozen=True)
class Match:
    rule: Rule
    applies: bool
    on_catalogue_word: bool = False
    """It would apply whatever the agent had claimed."""
    failure: Failure | None = None


def match(rule: Rule, card: Card, agent: str, profile: Profile, call: Call) -> Match:
    """Invariant: doubt makes a `block` or `approval` rule apply, and an `auto` rule not."""
    filters = ((card.action.tool, rule.tools), (card.environment or "", rule.environments), (agent, rule.agents))
    if not all(allowed is None or patterns.matches(name, allowed) for name, allowed in filters):
        return Match(rule, applies=False)
    if not _effects_match(rule, profile.effects):
        return Match(rule, applies=False)

    on_all = on_catalogue = call.holds(rule.when, profile.targets) if rule.when else True
    if rule.when and profile.catalogue_targets != profile.targets:
        on_catalogue = call.holds(rule.when, profile.catalogue_targets)
    # A declared target must neither talk a card out of a strict rule nor into an automatic one.
    answers = [on_all, on_catalogue] if profile.catalogue_targets else [on_all]
    if failures := [answer for answer in answers if isinstance(answer, Failure)]:
        return Match(rule, applies=rule.route is not Route.AUTO, failure=failures[0])
    applies = all(answers) if rule.route is Route.AUTO else any(answers)
    vouched = rule.effects is None or not (profile.catalogue_effects - {Effect.UNKNOWN}).isdisjoint(rule.effects)
    return Match(rule, applies, on_catalogue_word=applies and vouched and on_catalogue is True)


def _effects_match(rule: Rule, effects: frozenset[Effect]) -> bool:
    if rule.effects is None:
        return True
    if rule.route is Route.AUTO:
        return effects.issubset(rule.effects)
    return Effect.UNKNOWN in effects or not effects.isdisjoint(rule.effects)
