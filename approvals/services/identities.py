"""People whom the identity provider vouches for.

Invariant: an account is found by the provider's subject alone, never by a name or an email address.
Invariant: an account has a password or an identity, never both, or a removal at the provider would leave a way in.
"""

from dataclasses import dataclass

from django.conf import settings

from admission.administration import ChangeGroups, SetRole
from admission.errors import Conflict, Forbidden, Invalid, Refusal
from admission.reasons import clipped, reason
from admission.reasons import gettext_noop as _
from admission.sign_in import ClaimMap, Grant
from approvals.models import Group, User
from approvals.selectors import sign_ins as found
from approvals.selectors.accounts import normal_username, open_links, person_named, spelt_as_known
from approvals.services import accounts, changes, locks, sign_ins

ACTOR = "single sign-on"
"""No username has a space."""


@dataclass(frozen=True)
class Identity:
    subject: str
    username: str
    claimed: frozenset[str]
    address: str


def admit(identity: Identity) -> User:
    """The person, with their groups and role brought up to date. The first time, they get an account."""
    person = owner_of(identity) or _add(identity)
    try:
        _follow_claims(person, identity)
    except Refusal:
        with locks.writing():
            sign_ins.end_all(person)
        sign_ins.failed(person, "provider", identity.address)
        raise
    person.refresh_from_db()
    return person


def link(person: User, identity: Identity) -> User:
    """For someone who has just proved both that the account is theirs and that the identity is."""
    with changes.changing():
        current = User.objects.get(pk=person.pk)
        sign_ins.check_not_ended(person, current)
        if owner_of(identity) or found.uses_provider(current):
            raise Conflict(reason("identity_taken", _("That identity already has an account here.")))
        _check_admitted(_grant(identity))
        current.set_unusable_password()
        current.save(update_fields=["password"])
        found.factors(current).delete()
        _keep(current, identity)
        changes.record("provider_linked", current, issuer=settings.OIDC.issuer, identity=identity.subject)
        with changes.as_system(ACTOR):
            _regroup(current, identity)
            _give_role(current, identity)
    current.refresh_from_db()
    return current


def owner_of(identity: Identity) -> User | None:
    known = found.identities().filter(uid=identity.subject).select_related("user").first()
    return known.user if known else None


def _add(identity: Identity) -> User:
    # Before the lock, so that a stranger at the provider stops no writer.
    _check_admitted(grant := _grant(identity))
    _check_name_is_free(identity)
    with changes.changing(), changes.as_system(ACTOR):
        if added_meanwhile := owner_of(identity):
            return added_meanwhile
        _check_name_is_free(identity)
        try:
            person = accounts.add_without_password(identity.username, grant.role, grant.join)
        except Invalid:
            text = _("The provider gave '%(name)s' as your name, which cannot be a username here. Tell an admin.")
            raise Forbidden(reason("bad_username", text, name=clipped(identity.username))) from None
        _keep(person, identity)
        changes.record("provider_linked", person, issuer=settings.OIDC.issuer, identity=identity.subject)
    return person


def _check_name_is_free(identity: Identity) -> None:
    name = normal_username(identity.username)
    if person_named(name) or (name.isprintable() and open_links().filter(username=name).exists()):
        text = _(
            "There is already an account or an invitation for %(name)s. If it is yours, sign in with its password, "
            "and link it under Sign-in and security."
        )
        raise Conflict(reason("username_taken", text, name=name))


def _keep(person: User, identity: Identity) -> None:
    found.identities().create(user=person, provider=settings.OIDC.issuer, uid=identity.subject)


def _follow_claims(person: User, identity: Identity) -> None:
    """Groups and role apart: a role that cannot be taken away must not keep a group from going."""
    if not person.is_active:
        raise Forbidden(reason("deactivated", _("This account is switched off. An admin can switch it on again.")))
    grant = _grant(identity, person)
    if grant.join or grant.leave:
        with changes.changing(), changes.as_system(ACTOR):
            _regroup(person, identity)
    if grant.role != person.role:
        with changes.changing(), changes.as_system(ACTOR):
            _give_role(person, identity)
    _check_admitted(grant)


def _regroup(person: User, identity: Identity) -> None:
    grant = _grant(identity, person)
    accounts.change_groups(None, ChangeGroups(username=person.username, join=grant.join, leave=grant.leave))


def _give_role(person: User, identity: Identity) -> None:
    try:
        accounts.set_role(None, SetRole(username=person.username, role=_grant(identity, person).role))
    except Conflict:
        text = _("The provider does not list you as an admin, but you are the last one. Another is needed first.")
        raise Conflict(reason("last_admin", text)) from None


def _grant(identity: Identity, person: User | None = None) -> Grant:
    oidc, known = settings.OIDC, list(Group.objects.values_list("name", flat=True))
    groups = tuple((value, spelt_as_known(group, known) or group) for value, group in oidc.groups)
    claim_map = ClaimMap(groups, oidc.admins, oidc.auditors)
    if person is None:
        return claim_map.grant(identity.claimed)
    return claim_map.grant(identity.claimed, person.role, person.group_names)


def _check_admitted(grant: Grant) -> None:
    if not grant.admitted:
        text = _("The provider lists you in no group that has access here. Ask an admin.")
        raise Forbidden(reason("not_mapped", text))
