"""Warns where a rule or a budget cannot ask the people that it names."""

from collections.abc import Iterator, Mapping

from admission.base.reasons import Reason, gettext_noop as _, listed, reason, with_fields
from admission.base.times import format_duration
from admission.policy import narrowing
from admission.policy.matrix import APPROVAL_KEYS, Budget, Defaults, Matrix, Over, Route, Rule

_OF_RULES = {
    "quorum_unreachable": _(
        "Rule %(rule)s cannot meet its quorum: it needs %(count)s from %(group)s, which has %(size)s."
    ),
    "empty_group": _("Rule %(rule)s escalates to %(group)s, which is empty."),
    "escalation_after_deadline": _("Rule %(rule)s escalates after %(after)s, but its cards expire after %(limit)s."),
    "escalation_after_stale_evidence": _(
        "Rule %(rule)s escalates after %(after)s, but evidence is stale after %(limit)s unless refreshed."
    ),
    "escalation_never_due": _("Rule %(rule)s escalates outside %(schedule)s, which is always open."),
    "keys_without_effect": _(
        "Rule %(rule)s asks nobody, so these have no effect: %(keys)s. A held card goes to the defaults."
    ),
}
_OF_BUDGETS = {
    "quorum_unreachable": _(
        "Budget %(budget)s cannot meet its quorum: it needs %(count)s from %(group)s, which has %(size)s."
    ),
    "empty_group": _("Budget %(budget)s escalates to %(group)s, which is empty."),
    "escalation_after_deadline": _(
        "Budget %(budget)s escalates after %(after)s, but its cards expire after %(limit)s."
    ),
    "escalation_after_stale_evidence": _(
        "Budget %(budget)s escalates after %(after)s, but evidence is stale after %(limit)s unless refreshed."
    ),
    "escalation_never_due": _("Budget %(budget)s escalates outside %(schedule)s, which is always open."),
    "keys_without_effect": _("Budget %(budget)s blocks what goes beyond it, so these have no effect: %(keys)s."),
}

_Fault = tuple[str, dict[str, object]]
"""A warning's code, and the parameters of its text."""


def warnings(matrix: Matrix, group_sizes: Mapping[str, int] | None) -> Iterator[Reason]:
    silent_rules = [each for each in matrix.rules if each.route is not Route.APPROVAL]
    silent_budgets = [each for each in matrix.budgets if each.over is Over.BLOCK]
    for owner, texts, asking, silent in (
        ("rule", _OF_RULES, matrix.approval_settings(), silent_rules),
        ("budget", _OF_BUDGETS, matrix.budget_settings(), silent_budgets),
    ):
        faults = [(name, fault) for name, settings in asking for fault in _faults(settings, matrix, group_sizes)]
        faults += [(each.name, fault) for each in silent for fault in _ignored_keys(each)]
        for name, (code, params) in faults:
            yield with_fields(reason(code, texts[code], **{owner: name}, **params), **{owner: name})


def _faults(settings: Defaults, matrix: Matrix, sizes: Mapping[str, int] | None) -> Iterator[_Fault]:
    if sizes is not None:
        yield from _undersized_groups(settings, sizes)
    for step in settings.escalate:
        after = format_duration(step.delay)
        if step.delay >= settings.expire_after:
            yield "escalation_after_deadline", {"after": after, "limit": format_duration(settings.expire_after)}
        elif step.delay > (limit := settings.max_evidence_age):
            yield "escalation_after_stale_evidence", {"after": after, "limit": format_duration(limit)}
        elif step.outside and narrowing.is_always_open(matrix.schedules[step.outside]):
            yield "escalation_never_due", {"schedule": step.outside}


def _undersized_groups(settings: Defaults, sizes: Mapping[str, int]) -> Iterator[_Fault]:
    if (size := sizes.get(settings.reviewers, 0)) < settings.count:
        yield "quorum_unreachable", {"count": settings.count, "group": settings.reviewers, "size": size}
    for group in dict.fromkeys(step.to for step in settings.escalate if step.to and not sizes.get(step.to)):
        yield "empty_group", {"group": group}


def _ignored_keys(part: Rule | Budget) -> Iterator[_Fault]:
    if keys := [key for key in APPROVAL_KEYS if getattr(part, key, None)]:
        yield "keys_without_effect", {"keys": listed(keys)}
