"""Says in our own words how a field is filled in, and within which bounds."""

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.web.cards.questions.fields import Control, Field


def of(field: Field) -> list[str]:
    how = {
        Control.SEVERAL_OF: _("Tick all that apply."),
        Control.LINES: _("One on each line."),
        Control.INTEGER: _("A whole number."),
        Control.NUMBER: _("A number, such as 1240.5."),
        Control.MOMENT: _("In the time zone %s.") % timezone.get_current_timezone_name(),
        Control.JSON: _("No form can express this, so write it as JSON."),
    }
    bounds = {
        "minimum": _("At least %s."),
        "exclusiveMinimum": _("More than %s."),
        "maximum": _("At most %s."),
        "exclusiveMaximum": _("Less than %s."),
        "minItems": _("At least %s."),
        "maxItems": _("At most %s."),
        "maxLength": _("At most %s characters."),
    }
    # In draft 4 the exclusive keywords are true or false.
    stated = [word for word in bounds if not isinstance(field.part.get(word, False), bool)]
    said = [bounds[word] % field.part[word] for word in stated]
    return [how[field.control], *said] if field.control in how else said
