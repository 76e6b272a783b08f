"""Creates, links, updates and lapses the accounts of people who sign in through the identity provider.

Invariant: an account is found by the provider's subject alone, never by a name or an email address.
Invariant: an account has a password or an identity, never both, or a removal at the provider would leave a way in.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from admission.accounts import sign_in, usernames
from admission.accounts.sign_in import ClaimMap, Grant
from admission.accounts.usernames import NameStatus
from admission.admin.changes import ChangeGroups, SetRole
from admission.base.errors import Conflict, Refusal
from admission.base.reasons import gettext_noop as _, reason
from approvals.accounts import people, sign_ins
from approvals.accounts.groups import current_name, current_names
from approvals.core import changes, identities, sign_in_methods, transactions
from approvals.core.sign_in_methods import inactive_since, lapses_at
from approvals.models import ChannelKind, Delivery, User
from approvals.notify.channels import mail, notices
from approvals.push import devices

ACTOR = "single sign-on"
"""The audit log's name for changes that follow the provider. No username can equal it, since none has a space."""
_BATCH_SIZE = 50
"""The most lapses in one run. Each stops all other writers for a moment, and the next run is a minute away."""


@dataclass(frozen=True)
class Identity:
    """Who the provider says a person is, the groups that it lists for them, and the IP address they came from."""

    subject: str
    names: usernames.ProviderNames
    claimed: frozenset[str]
    address: str


def admit(identity: Identity) -> User:
    """Returns the person, with their groups and role brought up to date. The first sign-in creates the account."""
    person = owner_of(identity.subject) or _create_account(identity)
    try:
        _sync_with_claims(person, identity)
    except Refusal:
        with transactions.writing(changes_policy=True):
            sign_ins.end_all(person)
        sign_ins.record_failure(person, "provider", identity.address)
        raise
    person.refresh_from_db()
    return person


def link(person: User, identity: Identity) -> User:
    """Links an account to an identity and removes its password. The person has just proved that they own both."""
    with changes.changing():
        current = sign_ins.lock_account(person)
        owner, is_linked = owner_of(identity.subject), sign_in_methods.uses_provider(current)
        sign_in.check_linking(identity_has_account=owner is not None, account_has_identity=is_linked)
        _grant(identity.claimed).check_admitted()
        current.set_unusable_password()
        current.save(update_fields=["password"])
        sign_in_methods.factors(current).delete()
        devices.drop_all(current)
        _store_identity(current, identity)
        with changes.as_system(ACTOR):
            _sync_groups(current, identity.claimed)
            _sync_role(current, identity.claimed)
    current.refresh_from_db()
    return current


def lapse(person: User) -> None:
    """Ends a person's access as if the provider had listed them in no group. Call it inside a change."""
    with changes.as_system(ACTOR):
        people.set_lapsed(None, person, True)
        sign_ins.end_all(person)
        _sync_groups(person, frozenset())
        # The last admin keeps the role, or the installation would have none.
        with suppress(Conflict):
            _sync_role(person, frozenset())


def record_failure(subject: str, address: str) -> None:
    """Records a sign-in that is refused before anything about the person is changed."""
    if person := owner_of(subject):
        sign_ins.record_failure(person, "provider", address)


def owner_of(subject: str) -> User | None:
    known = sign_in_methods.identities().filter(uid=subject).select_related("user").first()
    return known.user if known else None


def _create_account(identity: Identity) -> User:
    # These checks come before the lock, so that someone without access delays no writer.
    (grant := _grant(identity.claimed)).check_admitted()
    _username(identity)
    with changes.changing(), changes.as_system(ACTOR):
        if added_meanwhile := owner_of(identity.subject):
            return added_meanwhile
        person = people.add_without_password(_username(identity), grant.role, grant.join)
        _store_identity(person, identity)
    return person


def _username(identity: Identity) -> str:
    return usernames.choose(identity.names, f"{settings.OIDC.issuer} {identity.subject}", _name_status)


def _name_status(name: str) -> NameStatus:
    if not people.is_valid_name(name):
        return NameStatus.INVALID
    person, is_invited = identities.person_named(name), identities.open_links().filter(username=name).exists()
    if is_invited or (person and not sign_in_methods.uses_provider(person)):
        return NameStatus.LOCAL_ACCOUNT
    return NameStatus.PROVIDER_ACCOUNT if person else NameStatus.FREE


def _store_identity(person: User, identity: Identity) -> None:
    sign_in_methods.identities().create(user=person, provider=settings.OIDC.issuer, uid=identity.subject)
    changes.record("provider_linked", person, issuer=settings.OIDC.issuer, identity=identity.subject)


def _sync_with_claims(person: User, identity: Identity) -> None:
    """Updates groups and role in separate transactions, so that the last admin still loses their groups."""
    sign_in.check_active(is_active=person.is_active)
    grant = _grant(identity.claimed, person)
    if not grant.admitted and not person.lapsed_at:
        with changes.changing():
            lapse(person)
    elif grant.join or grant.leave:
        with changes.changing(), changes.as_system(ACTOR):
            _sync_groups(person, identity.claimed)
    if grant.role != person.role:
        with changes.changing(), changes.as_system(ACTOR):
            _sync_role(person, identity.claimed)
    grant.check_admitted()
    _renew_access(person, identity)


def _renew_access(person: User, identity: Identity) -> None:
    with transactions.writing():
        sign_in_methods.identities().filter(user=person).update(last_login=timezone.now())
    # Read afresh, since it may have lapsed during this very sign-in.
    if current := User.objects.filter(pk=person.pk).exclude(lapsed_at=None).first():
        with changes.changing(), changes.as_system(ACTOR):
            people.set_lapsed(None, current, False)
            _sync_groups(current, identity.claimed)
            _sync_role(current, identity.claimed)


def _sync_groups(person: User, claimed: frozenset[str]) -> None:
    grant = _grant(claimed, person)
    people.change_groups(None, ChangeGroups(username=person.username, join=grant.join, leave=grant.leave))


def _sync_role(person: User, claimed: frozenset[str]) -> None:
    try:
        people.set_role(None, SetRole(username=person.username, role=_grant(claimed, person).role))
    except Conflict:
        text = _("The provider does not list you as an admin, but you are the last one. Another is needed first.")
        raise Conflict(reason("last_admin", text)) from None


def _grant(claimed: frozenset[str], person: User | None = None) -> Grant:
    oidc, known = settings.OIDC, current_names()
    groups = tuple((value, current_name(group, known)) for value, group in oidc.groups)
    claim_map = ClaimMap(groups, oidc.admins, oidc.auditors)
    return claim_map.grant(claimed, person.role, person.group_names) if person else claim_map.grant(claimed)


def lapse_inactive_accounts() -> None:
    """Lapses overdue accounts, since a provider never reports who has left, and warns those who are next."""
    lapse_after = settings.OIDC.lapse_after
    cutoff = timezone.now() - lapse_after
    for person in list(inactive_since(cutoff)[:_BATCH_SIZE]):
        with changes.changing():
            # They may have signed in while this waited for the lock.
            if current := inactive_since(cutoff).filter(pk=person.pk).first():
                lapse(current)
    for person in inactive_since(cutoff + sign_in.warning_before_lapse(lapse_after)):
        if end := lapses_at(person):
            _warn(person, end)


def _warn(person: User, end: datetime) -> None:
    """Queues one warning for each address. Its body is the date, so that a later lapse gets a warning of its own."""
    warning = {"topic": notices.LAPSING, "body": end.isoformat()}
    addresses = person.receivers.all() if mail.is_set_up() else person.receivers.exclude(kind=ChannelKind.EMAIL)
    unwarned = addresses.exclude(id__in=Delivery.objects.filter(receiver__person=person, **warning).values("receiver"))
    if unwarned.exists():
        with transactions.writing():
            Delivery.objects.bulk_create(Delivery(receiver=each, **warning) for each in unwarned.select_for_update())
