"""Says what SQL seems to do. It is a hint: it warns, and never calls anything safe."""

from html import escape
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _, ngettext

from approvals.display.values.forms import marks

if TYPE_CHECKING:
    from approvals.display.values.forms.sql_reading import Step

LONGEST = 10_000
_MOST_STEPS = 8


def text_of(value: Any) -> str:
    """Returns a text, or a list of them as one script. It is empty for anything else."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "\n;".join(value)
    return value if isinstance(value, str) else ""


def hint(value: str | list[str], dialect: str | None, longest: int) -> str:
    text = text_of(value)
    if len(text) > longest:
        return marks.hint([marks.tag(_("Too long to analyse. Read all of it."))])
    from approvals.display.values.forms import sql_reading

    script = sql_reading.read(text, dialect)
    if script is None or not script.steps:
        return marks.hint([marks.tag(_("Could not be read as SQL"))])
    # A warning must not be crowded out by harmless statements before it.
    steps = list(dict.fromkeys(script.steps))
    kept = set(sorted(steps, key=_urgency, reverse=True)[:_MOST_STEPS])
    parts = [f"<p>{_step(step, script.steps.count(step))}</p>" for step in steps if step in kept]
    if more := sum(step not in kept for step in script.steps):
        parts.append(f"<p>{escape(_('and %d more') % more)}</p>")
    if script.statements > 1:
        count = ngettext("%d statement", "%d statements", script.statements) % script.statements
        parts.insert(0, f"<p><b>{escape(count)}</b></p>")
    if script.functions:
        parts.append(f"<p>{escape(_('Calls functions, which may change data:'))} {marks.names(script.functions)}</p>")
    # A quote that one item of a list leaves open would swallow the next, which runs on its own.
    if script.may_hide_more or (script.has_quoted_semicolon and isinstance(value, list)):
        parts.append(f"<p>{marks.tag(_('A quote or a comment may hide another statement'), 'danger')}</p>")
    caution = _("A hint from the text alone. It does not show that this is safe.")
    return marks.hint([*parts, f'<p class="size">{escape(caution)}</p>'])


def _urgency(step: "Step") -> tuple[bool, bool, bool]:
    return step.lacks_where or step.has_idle_where or step.destroys, step.kind is None, step.kind != "SELECT"


def _step(step: "Step", times: int) -> str:
    parts = [f"<b>{escape(step.kind)}</b>" if step.kind else marks.tag(_("Could not be read as SQL"))]
    parts.append(marks.names(step.tables))
    if times > 1:
        parts.append(f"\N{MULTIPLICATION SIGN}{times}")
    if step.lacks_where:
        parts.append(marks.tag(_("No WHERE: it can change every row"), "danger"))
    if step.has_idle_where:
        parts.append(marks.tag(_("Its WHERE may match every row"), "danger"))
    if step.destroys:
        parts.append(marks.tag(_("Can destroy data"), "danger"))
    return " ".join(filter(None, parts))
