"""Checks the admissions under standing approvals against the decisions that gave them, which are in the chain.

Whoever extended or revived one in its own row would have had cards admitted by an honest server.
"""

from django.db.models import Exists, OuterRef

from admission.base.times import parse_duration
from admission.routing.standing_approvals import Ending
from approvals.audit.chain import Broken
from approvals.models import Admission, Decision, Event, StandingApproval


def check() -> None:
    used = StandingApproval.objects.filter(Exists(Admission.objects.filter(standing=OuterRef("pk"))))
    for card_id in list(used.values_list("card", flat=True).distinct()):
        # Admissions first: a standing approval that is given meanwhile then only allows more.
        times = list(Admission.objects.filter(standing__card=card_id).values_list("at", flat=True))
        decisions = Decision.objects.filter(card=card_id, verdict="approve", details__has_key="standing")
        given = [(at, details["standing"]) for at, details in decisions.values_list("at", "details")]
        is_too_often = len(times) > sum(terms["uses"] for _at, terms in given)
        if is_too_often or max(times) > max(at + parse_duration(terms["for"]) for at, terms in given):
            raise Broken(f"The standing approval given on card {card_id} was used more often or later than it allows.")
    _check_endings()


def _check_endings() -> None:
    for ending in Event.objects.filter(card=None, type="standing_ended").iterator():
        # The last use is recorded after the ending that it causes.
        if ending.data["ending"] != Ending.USED_UP:
            later = Event.objects.filter(card=OuterRef("card"), seq=OuterRef("seq"), id__gt=ending.id)
            if admission := Admission.objects.filter(Exists(later), standing=ending.data["standing"]).first():
                raise Broken(f"Card {admission.card_id} was admitted on a standing approval that had ended.")
