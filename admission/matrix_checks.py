"""Reads a matrix file: what refuses it, and what only earns a warning."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from admission import jsontext, limits, patterns, yamltext
from admission.errors import FieldError, Invalid, Path, invalid
from admission.matrix import DEFAULTS, STARTER_GROUP, Defaults, Matrix, Route, Rule
from admission.reasons import Reason, about, listed, reason
from admission.reasons import gettext_noop as _
from admission.schema import nearest
from admission.times import format_duration


def read(text: str, existing_groups: Collection[str] = ()) -> Matrix:
    """The matrix that a YAML or JSON text describes. Any fault refuses all of it, with the fault's line."""
    if len(text.encode(errors="replace")) > limits.BODY_BYTES:
        raise invalid(detail="The matrix is larger than the limit of 1 MiB.")
    parsed = yamltext.loads(text)
    if parsed.value is None:
        raise invalid(detail="The matrix is empty.")
    try:
        jsontext.check(parsed.value)
        matrix = Matrix.parse(parsed.value)
        if errors := list(_broken_references(matrix, existing_groups)):
            raise Invalid(errors[: limits.ERRORS_SHOWN])
    except Invalid as refusal:
        raise Invalid([replace(error, line=parsed.line_of(error.path)) for error in refusal.errors]) from None
    return matrix


def warnings(matrix: Matrix, group_sizes: Mapping[str, int] | None) -> list[Reason]:
    """What is allowed but will not work as written. Without `group_sizes`, quorums are not checked."""
    found = [
        about(warning, rule=name)
        for name, settings in matrix.approval_settings()
        for warning in (*_short_quorum(name, settings, group_sizes), *_late_steps(name, settings))
    ]
    return found + [about(warning, rule=rule.name) for rule in matrix.rules for warning in _idle_keys(rule)]


def _broken_references(matrix: Matrix, existing_groups: Collection[str]) -> Iterator[FieldError]:
    groups = {STARTER_GROUP, *matrix.groups, *existing_groups}
    yield from _unknown_groups((DEFAULTS,), matrix.defaults, groups)
    names = {DEFAULTS}
    for index, rule in enumerate(matrix.rules):
        if rule.name in names:
            yield FieldError(("rules", index, "name"), f"The name '{rule.name}' is taken.")
        names.add(rule.name)
        yield from _unknown_groups(("rules", index), rule, groups)
        for place, pattern in enumerate(rule.environments or ()):
            if not any(patterns.matches(name, (pattern,)) for name in matrix.environments):
                detail = f"Unknown environment '{pattern}'.{nearest(pattern, list(matrix.environments))}"
                yield FieldError(("rules", index, "environments", place), detail)


def _unknown_groups(path: Path, owner: Rule | Defaults, groups: set[str]) -> Iterator[FieldError]:
    named: list[tuple[Path, str | None]] = [(("reviewers",), owner.reviewers)]
    named += [(("escalate", index, "to"), step.to) for index, step in enumerate(owner.escalate or ())]
    for place, group in named:
        if group is not None and group not in groups:
            hint = f"{nearest(group, sorted(groups))} A new group must be listed under 'groups'."
            yield FieldError((*path, *place), f"Unknown group '{group}'.{hint}")


def _short_quorum(name: str, settings: Defaults, sizes: Mapping[str, int] | None) -> Iterator[Reason]:
    if sizes is not None and (size := sizes.get(settings.reviewers, 0)) < settings.count:
        text = _("Rule %(rule)s cannot meet its quorum: it needs %(count)s from %(group)s, which has %(size)s.")
        yield reason("quorum_unreachable", text, rule=name, count=settings.count, group=settings.reviewers, size=size)


def _late_steps(name: str, settings: Defaults) -> Iterator[Reason]:
    for step in settings.escalate:
        if step.after >= settings.expire_after:
            code, limit = "escalation_after_deadline", settings.expire_after
            text = _("Rule %(rule)s escalates after %(after)s, but its cards expire after %(limit)s.")
        elif step.after > settings.max_evidence_age:
            code, limit = "escalation_after_stale_evidence", settings.max_evidence_age
            text = _("Rule %(rule)s escalates after %(after)s, but evidence is stale after %(limit)s unless refreshed.")
        else:
            continue
        yield reason(code, text, rule=name, after=format_duration(step.after), limit=format_duration(limit))


def _idle_keys(rule: Rule) -> Iterator[Reason]:
    keys = [key for key in ("reviewers", "count", "independent", "escalate") if getattr(rule, key)]
    if keys and rule.route is not Route.APPROVAL:
        text = _("Rule %(rule)s asks nobody, so these have no effect: %(keys)s. A held card goes to the defaults.")
        yield reason("keys_without_effect", text, rule=rule.name, keys=listed(keys))
