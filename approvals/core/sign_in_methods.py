"""How people sign in, and when a browser last proved whose it is."""

from datetime import UTC, datetime

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.db.models import Exists, OuterRef, QuerySet

from approvals.models import User

PROVED_AT = "secondkey_proved_at"


def proved_at(session: SessionBase) -> datetime | None:
    """The sign-in, or a later confirmation. None if an identity provider did not say when it last asked."""
    stamp = session.get(PROVED_AT)
    return datetime.fromtimestamp(stamp, UTC) if stamp else None


def factors(person: User) -> QuerySet[Authenticator]:
    found: QuerySet[Authenticator] = Authenticator.objects.filter(user=person).order_by("id")
    return found


def has_second_factor(person: User) -> bool:
    return factors(person).exists()


def lacks_demanded_factor(person: User) -> bool:
    return settings.REQUIRE_SECOND_FACTOR and person.has_usable_password() and not has_second_factor(person)


def identities() -> QuerySet[SocialAccount]:
    """At the provider that is set now. Another provider may give the same subject to someone else."""
    found: QuerySet[SocialAccount] = SocialAccount.objects.filter(provider=settings.OIDC.issuer)
    return found


def uses_provider(person: User) -> bool:
    return not person.has_usable_password() and identities().filter(user=person).exists()


def not_vouched_for_since(moment: datetime) -> QuerySet[User]:
    """Those with an identity, at any provider, whose access has not lapsed yet.

    Both times count, since release 0.1.0 left an identity's own at that of its first sign-in.
    """
    theirs = SocialAccount.objects.filter(user=OuterRef("pk"))
    silent = User.objects.filter(Exists(theirs), ~Exists(theirs.filter(last_login__gt=moment)))
    return silent.filter(is_active=True, lapsed_at=None).exclude(last_login__gt=moment).order_by("pk")


def lapses_at(person: User) -> datetime | None:
    """None for someone with a password, or whose access has lapsed already."""
    times: list[datetime] = list(SocialAccount.objects.filter(user=person).values_list("last_login", flat=True))
    if person.lapsed_at or not times:
        return None
    return max(filter(None, [*times, person.last_login])) + settings.OIDC.lapse_after


def people() -> QuerySet[User]:
    return User.objects.annotate(
        has_second_factor=Exists(Authenticator.objects.filter(user=OuterRef("pk"))),
        uses_provider=Exists(identities().filter(user=OuterRef("pk"))),
    )
