"""Describes a rule in one sentence. It quotes what people wrote, so pass it through `prose` to show it."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _, ngettext

from admission.policy.matrix import Defaults, Route, Rule
from approvals.display.wording import clauses, labels, times


def rule(rule: Rule, defaults: Defaults) -> str:
    settings = rule.settings(defaults)
    parts = {"calls": " ".join(_calls(rule)), "terms": "".join(_("; %s") % each for each in _terms(rule, settings))}
    if rule.route is Route.BLOCK:
        return _("%(calls)s is blocked.") % parts
    if rule.route is Route.AUTO:
        return _("%(calls)s runs unasked%(terms)s.") % parts
    people = ngettext("%(count)d person from %(group)s", "%(count)d people from %(group)s", settings.count)
    parts["people"] = people % {"count": settings.count, "group": settings.reviewers}
    return _("%(calls)s needs %(people)s%(terms)s.") % parts


def _calls(rule: Rule) -> Iterator[str]:
    yield _("A call of %(tools)s") % {"tools": _either(rule.tools)} if rule.tools else _("Any call")
    if rule.agents:
        yield _("by %(agents)s") % {"agents": _either(rule.agents)}
    if rule.environments:
        yield _("in %(environments)s") % {"environments": _either(rule.environments)}
    if rule.effects:
        yield _("that is %(effects)s") % {"effects": _either(labels.effect(each).text.lower() for each in rule.effects)}
    if rule.when:
        rows = [f"{each.argument} {clauses.OPERATORS[each.operator]} {each.value}" for each in clauses.read(rule.when)]
        yield _("where %(condition)s") % {"condition": _(" and ").join(rows) or rule.when}


def _terms(rule: Rule, settings: Defaults) -> Iterator[str]:
    if rule.limit:
        limit = {"count": rule.limit.count, "per": times.duration(rule.limit.per)}
        yield _("beyond %(count)d per %(per)s for an agent, a person decides") % limit
    if rule.sample:
        yield _("%s of the cards go to a person as spot checks") % labels.percentage(rule.sample)
    if rule.route is Route.APPROVAL:
        if settings.independent:
            yield _("the agent's owner and the person who asked do not count")
        if settings.signed_in_within:
            yield _("approvers must have signed in within %s") % times.duration(settings.signed_in_within)
        for step in settings.escalate:
            text = _("after %(after)s, %(to)s is asked too") if step.to else _("after %(after)s, they are reminded")
            yield text % {"after": times.duration(step.delay), "to": step.to}
        if settings.standing_for and settings.count == 1:
            text = _("a standing approval may last %s, unless the action is irreversible, sensitive or external")
            yield text % times.duration(settings.standing_for)
    spans = [
        (rule.expire_after, _("the card expires after %s")),
        (rule.valid_for, _("an approval lasts %s")),
        (rule.report_within, _("the outcome is due within %s")),
        (rule.max_evidence_age, _("evidence is stale after %s")),
    ]
    yield from (text % times.duration(span) for span, text in spans if span)
    if rule.require:
        yield _("the card must carry %s") % ", ".join(rule.require)
    if failures := rule.failure_threshold:
        yield _("after %d failures in a row, a person decides") % failures
    elif failures == 0:
        yield _("failures are not counted")


def _either(names: Iterable[str]) -> str:
    *others, last = names
    return _("%(others)s or %(last)s") % {"others": ", ".join(others), "last": last} if others else last
