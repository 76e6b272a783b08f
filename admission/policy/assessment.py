"""Everything that the matrix alone says of a card, before time and history are considered."""

from collections.abc import Iterator
from dataclasses import dataclass

from admission.base.reasons import Reason, about, clipped, listed, reason
from admission.base.reasons import gettext_noop as _
from admission.card.document import Card, Effect
from admission.card.facts import Agent
from admission.policy import catalogue, contract, rules
from admission.policy.conditions import Answers, Call
from admission.policy.matrix import DEFAULTS, Defaults, Limit, Matrix, Route, Rule
from admission.policy.requirements import RequiredApproval, Requirements, Terms


@dataclass(frozen=True)
class Assessment:
    unheld: Requirements
    held: Requirements
    """The demands if a hold puts the card before people. The same as `unheld` unless its rules are all automatic."""
    limits: dict[str, Limit]
    samples: dict[str, float]
    editable: tuple[str, ...] = ()
    """Patterns for the arguments that a reviewer may change."""


def call_of(card: Card, agent: str) -> Call:
    return Call(args=card.subject.args, tool=card.subject.tool, agent=agent, environment=card.environment or "")


def assess(
    card: Card, agent: Agent, matrix: Matrix, kept: Requirements | None = None, call: Answers | None = None
) -> Assessment:
    """`kept` holds what earlier versions of the matrix demanded of this same revision."""
    call = call or call_of(card, agent.name)
    profile = catalogue.profile(card, matrix, call)
    named = matrix.rules_naming(card.subject.tool, card.environment or "", agent.name)
    matches = [rules.match(rule, card, agent.name, profile, call) for rule in named]
    applying = [(each.rule, each.rule.settings(matrix.defaults)) for each in matches if each.applies]
    by_route = {route: [rule for rule, _settings in applying if rule.route is route] for route in Route}
    environment = matrix.environments.get(card.environment or "")
    breaches = list(_environment_refusal(card, agent, matrix))
    if environment and card.action and not breaches:
        breaches += contract.breaches(card, profile, environment)

    def requirements(*, with_defaults: bool) -> Requirements:
        asking = [(rule.name, rule.note, settings) for rule, settings in applying if rule.route is Route.APPROVAL]
        asking += [(DEFAULTS, "", matrix.defaults)] if with_defaults else []
        all_settings = [settings for _rule, settings in applying] + ([matrix.defaults] if with_defaults else [])
        required = profile.require.union(environment.require if environment else (), *(s.require for s in all_settings))
        lacking = contract.missing(card, profile, required) if card.action else ()
        return Requirements(
            effects=tuple(effect for effect in Effect if effect in profile.effects),
            targets=profile.targets,
            notes=profile.notes,
            in_contract=environment is not None and not breaches,
            blocks=(*breaches, *map(_blocked_by, by_route[Route.BLOCK])),
            missing=(*([] if card.environment else ["environment"]), *lacking),
            approvals=tuple(_requirement(*each) for each in asking),
            remarks=(*profile.failures, *_failed_conditions(matches)),
            auto_rules=tuple(rule.name for rule in by_route[Route.AUTO]),
            default_reviewers=matrix.defaults.reviewers,
            terms=Terms.strictest(all_settings),
            verify=environment is not None and environment.verify,
        ).beside(kept)

    # A rule that only the agent's claim, or a doubt, has reached adds reviewers and replaces none.
    vouched = any(each.on_catalogue_word and each.rule.route is Route.APPROVAL for each in matches)
    held = requirements(with_defaults=not vouched)
    automatic = bool(applying) and len(by_route[Route.AUTO]) == len(applying)
    return Assessment(
        unheld=requirements(with_defaults=False) if automatic else held,
        held=held,
        limits={rule.name: rule.limit for rule in by_route[Route.AUTO] if rule.limit},
        samples={rule.name: rule.sample for rule in by_route[Route.AUTO] if rule.sample},
        editable=profile.editable,
    )


def _environment_refusal(card: Card, agent: Agent, matrix: Matrix) -> Iterator[Reason]:
    usable = sorted(name for name in agent.environments if name in matrix.environments)
    if card.environment in usable or (card.environment is None and usable):
        return
    text = _("This agent may not use the environment %(environment)s. It may use: %(usable)s.")
    if not usable:
        text = _("This agent is granted no environment that the matrix has.")
    yield reason("environment_not_allowed", text, environment=clipped(card.environment or ""), usable=listed(usable))


def _requirement(name: str, note: str, settings: Defaults) -> RequiredApproval:
    return RequiredApproval(
        rule=name,
        note=note,
        reviewers=settings.reviewers,
        count=settings.count,
        independent=settings.independent,
        escalate=tuple(sorted(dict.fromkeys(settings.escalate), key=lambda step: step.after)),
        standing_for=settings.standing_for,
        signed_in_within=settings.signed_in_within,
    )


def _blocked_by(rule: Rule) -> Reason:
    text = _("Rule %(rule)s blocks this: %(note)s") if rule.note else _("Rule %(rule)s blocks this.")
    return about(reason("blocked_by_rule", text, rule=rule.name, note=rule.note), rule=rule.name)


def _failed_conditions(matches: list[rules.Match]) -> Iterator[Reason]:
    for each in matches:
        if each.failure is not None:
            text = _("The condition of rule %(rule)s failed (%(cause)s), so the rule applies.")
            if not each.applies:
                text = _("The condition of rule %(rule)s failed (%(cause)s), so it makes nothing automatic.")
            found = reason("condition_error", text, rule=each.rule.name, cause=each.failure.cause)
            yield about(found, rule=each.rule.name)
