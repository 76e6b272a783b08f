"""Reads how people sign in, and when a session last authenticated. Layers below `accounts` need these reads too."""

from datetime import UTC, datetime

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.db.models import Exists, OuterRef, QuerySet

from approvals.models import User

PROVED_AT = "secondkey_proved_at"


def proved_at(session: SessionBase) -> datetime | None:
    """Returns the time of the sign-in or of a later confirmation. None if an identity provider gave no time."""
    stamp = session.get(PROVED_AT)
    return datetime.fromtimestamp(stamp, UTC) if stamp else None


def factors(person: User) -> QuerySet[Authenticator]:
    rows: QuerySet[Authenticator] = Authenticator.objects.filter(user=person).order_by("id")
    return rows


def has_second_factor(person: User) -> bool:
    return factors(person).exists()


def lacks_required_factor(person: User) -> bool:
    return settings.REQUIRE_SECOND_FACTOR and person.has_usable_password() and not has_second_factor(person)


def identities() -> QuerySet[SocialAccount]:
    """Returns the identities at the configured provider. Another may give the same subject to someone else."""
    rows: QuerySet[SocialAccount] = SocialAccount.objects.filter(provider=settings.OIDC.issuer)
    return rows


def uses_provider(person: User) -> bool:
    return not person.has_usable_password() and identities().filter(user=person).exists()


def inactive_since(moment: datetime) -> QuerySet[User]:
    """Returns the users of any provider who have not signed in since then, and whose access has not lapsed yet.

    The user's own `last_login` counts too, since release 0.1.0 never updated that of the identity.
    """
    theirs = SocialAccount.objects.filter(user=OuterRef("pk"))
    inactive = User.objects.filter(Exists(theirs), ~Exists(theirs.filter(last_login__gt=moment)))
    return inactive.filter(is_active=True, lapsed_at=None).exclude(last_login__gt=moment).order_by("pk")


def lapses_at(person: User) -> datetime | None:
    """Returns when access lapses without another sign-in. None for someone with a password, or if it has lapsed."""
    times: list[datetime] = list(SocialAccount.objects.filter(user=person).values_list("last_login", flat=True))
    if person.lapsed_at or not times:
        return None
    return max(filter(None, [*times, person.last_login])) + settings.OIDC.lapse_after


def people() -> QuerySet[User]:
    """Returns all users, annotated with how they sign in."""
    return User.objects.annotate(
        has_second_factor=Exists(Authenticator.objects.filter(user=OuterRef("pk"))),
        uses_provider=Exists(identities().filter(user=OuterRef("pk"))),
    )
