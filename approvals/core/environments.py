"""The environments that an admin gives to an agent or a connection."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from admission.base import jsontext
from admission.base.errors import invalid
from approvals.core import identities, policy


def clean_environments(typed: Iterable[str]) -> list[str]:
    """Cleans typed names. One that the matrix lacks may be granted early, but its cards are blocked until then."""
    known = policy.in_force().matrix.environments
    granted = sorted({identities.spelt_as_known(each, known) or each.strip() for each in typed})
    jsontext.check(granted, ("environments",))
    if not granted or not all(granted):
        raise invalid("environments", detail=_("Name at least one environment, and leave no name empty."))
    return granted
