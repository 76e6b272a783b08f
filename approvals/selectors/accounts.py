"""Finds people and agents by what was typed or sent."""

from collections.abc import Iterable

from django.utils import timezone

from approvals.models import Agent, Invitation, Role, Token, User
from approvals.models.accounts import hash_secret


def normal_username(typed: str) -> str:
    return User.normalize_username(typed).strip().lower()


def spelt_as_known(typed: str, known: Iterable[str]) -> str | None:
    """The one known name that this is, letter case and surrounding spaces apart."""
    name = typed.strip()
    alike = [each for each in known if each.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def agent_with_token(secret: str) -> Agent | None:
    token = Token.objects.select_related("agent__owner").filter(secret_hash=hash_secret(secret)).first()
    return token.agent if token else None


def has_admin() -> bool:
    return User.objects.filter(role=Role.ADMIN, is_active=True).exists()


def setup_invitation(secret: str) -> Invitation | None:
    """The link for the first admin, for as long as there is none."""
    unused = Invitation.objects.filter(secret_hash=hash_secret(secret), used_at=None, expires_at__gt=timezone.now())
    return None if has_admin() else unused.first()
