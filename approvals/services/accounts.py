"""People and their groups."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from admission import jsontext, limits
from admission.errors import Forbidden, invalid
from admission.matrix import STARTER_GROUP
from admission.reasons import gettext_noop, reason
from approvals.models import Author, Group, Invitation, Role, User
from approvals.models.accounts import hash_secret
from approvals.selectors import accounts
from approvals.services import changes, locks, names

SETUP_LINK_LIFE = timedelta(days=1)


def add_user(
    author: Author, username: str, password: str, *, groups: Iterable[str] = (), admin: bool = False, email: str = ""
) -> User:
    """Creates missing groups too."""
    user = _unsaved(username, password, email, Role.ADMIN if admin else Role.REVIEWER)
    with changes.changing():
        changes.record("user_added", author, **_save(user, groups))
    return user


def invite_first_admin() -> str | None:
    """The secret of a one-time link, unless there is an admin."""
    if accounts.has_admin():
        return None
    secret = secrets.token_urlsafe(32)
    with locks.writing():
        Invitation.objects.create(secret_hash=hash_secret(secret), expires_at=timezone.now() + SETUP_LINK_LIFE)
    return secret


def add_first_admin(secret: str, username: str, password: str, *, email: str = "") -> User:
    user = _unsaved(username, password, email, Role.ADMIN)
    with changes.changing():
        if accounts.setup_invitation(secret) is None:
            raise Forbidden(reason("link_not_valid", gettext_noop("This link has been used, or has expired.")))
        Invitation.objects.filter(used_at=None).update(used_at=timezone.now())
        changes.record("user_added", user, **_save(user, [STARTER_GROUP]))
    return user


def _unsaved(username: str, password: str, email: str, role: Role) -> User:
    """Hashing the password is slow, so it is done before any lock is taken."""
    user = User(username=names.check("username", accounts.normal_username(username)), email=email.strip(), role=role)
    jsontext.check({"email": email, "password": password})
    if user.email:
        with _as_error_of("email"):
            User._meta.get_field("email").run_validators(user.email)
    with _as_error_of("password"):
        validate_password(password, user)
    user.set_password(password)
    return user


def _save(user: User, typed_groups: Iterable[str]) -> dict[str, object]:
    if User.objects.filter(username=user.username).exists():
        raise invalid("username", detail=_("There is already a person named '%(name)s'.") % {"name": user.username})
    groups = [_group(typed) for typed in typed_groups]
    user.save()
    user.groups.set(groups)
    # A card that said "nobody can approve" may now have someone.
    changes.route_open_cards_again()
    return {"username": user.username, "role": user.role, "groups": sorted({group.name for group in groups})}


def _group(typed: str) -> Group:
    jsontext.check(typed, ("group",))
    name = accounts.spelt_as_known(typed, Group.objects.values_list("name", flat=True)) or typed.strip()
    if not 0 < len(name) <= limits.NAME_LENGTH:
        raise invalid("group", detail=_("A group's name has 1 to %(most)s characters.") % {"most": limits.NAME_LENGTH})
    return Group.objects.get_or_create(name=name)[0]


@contextmanager
def _as_error_of(field: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise invalid(field, detail=" ".join(error.messages)) from None
