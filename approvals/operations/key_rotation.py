"""Moves the installation to a new secret key, in one transaction."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model

from approvals.audit import checkpoints, linking, token_hashes
from approvals.cards import receipts
from approvals.config import keys
from approvals.core import changes, secret_key, transactions
from approvals.models import Installation, Receiver, sealed
from approvals.operations import hash_key_setup

# Where allauth keeps, in an authenticator's data, what it had us encrypt.
_AUTHENTICATOR_SECRETS = ("secret", "seed", "migrated_codes")


@dataclass
class Rekeyed:
    old_audit_key: str | None
    new_audit_key: str
    tampered: bool = False
    """The old key showed that the chain's end, or an event that waits to be linked, was not ours."""
    resealed: int = 0
    lost: list[str] = field(default_factory=list)
    """Whatever holds a secret that must be entered again."""
    hashed_again: bool = False
    """The key of the stored hashes was lost with the old secret key."""


def accept_new_key(old_key: str | None = None) -> Rekeyed | None:
    """None if the database already knows this key. Without the old one, the operator vouches for the chain."""
    ours = keys.fingerprint(settings.SECRET_KEY)
    with transactions.writing(changes_policy=True, checks_key=False):
        stored = secret_key.stored_fingerprint()
        if stored in ("", ours):
            return None
        if old_key and keys.fingerprint(old_key) != stored:
            raise ImproperlyConfigured(
                "SECONDKEY_OLD_SECRET_KEY is not the key that this database knows. Nothing was changed."
            )
        Installation.objects.update(key_fingerprint=ours)
        done = Rekeyed(checkpoints.own_key(old_key) if old_key else None, checkpoints.own_key())
        with changes.changing():
            done.tampered = not linking.take_new_key(old_key)
            linking.start()
            _reseal_fields(old_key, done)
            _reseal_authenticators(old_key, done)
            done.hashed_again = hash_key_setup.create_missing()
            token_hashes.note_earlier_tokens()
            # A process that still has the old key would go on honouring them.
            Session.objects.all().delete()
            changes.record(
                "secret_key_changed", None, old_audit_key=done.old_audit_key, new_audit_key=done.new_audit_key
            )
            receipts.rotate_key(None, revoke=True)
    return done


def _reseal_fields(old_key: str | None, done: Rekeyed) -> None:
    for row, names in _sealed_rows():
        lost = []
        for name in names:
            try:
                setattr(row, name, _resealed(getattr(row, name), old_key, done))
            except sealed.Unreadable:
                lost.append(name)
        row.save(update_fields=names)
        # Nobody enters a webhook's replaced secret again, or the hash key.
        if set(lost) - {"sealed_old_secret", "sealed_hash_key"}:
            done.lost.append(_named(row))


def _sealed_rows() -> Iterator[tuple[Model, list[str]]]:
    for model in apps.get_models():
        if names := [each.name for each in model._meta.fields if isinstance(each, sealed.SealedField)]:
            yield from ((row, names) for row in model._base_manager.order_by("pk"))


def _reseal_authenticators(old_key: str | None, done: Rekeyed) -> None:
    """One that is lost stays, so that its owner is not let in on a password alone."""
    for each in Authenticator.objects.select_related("user").order_by("pk"):
        try:
            names = each.data.keys() & _AUTHENTICATOR_SECRETS
            each.data |= {name: _resealed(each.data[name], old_key, done) for name in names}
        except sealed.Unreadable:
            done.lost.append(f"{each.get_type_display()} of {each.user.username}")
        else:
            each.save(update_fields=["data"])


def _resealed(value: Any, old_key: str | None, done: Rekeyed) -> Any:
    if not value:
        return value
    if isinstance(value, list):
        return [_resealed(each, old_key, done) for each in value]
    # The installation may be going back to a key that was thought lost.
    with suppress(sealed.Unreadable):
        sealed.unseal(value)
        return value
    secret = sealed.unseal(value, old_key)
    done.resealed += 1
    return sealed.seal(secret)


def _named(row: Model) -> str:
    if not isinstance(row, Receiver):
        return f"{row._meta.verbose_name} {row.pk}"
    owner = row.person.username if row.person else row.group.name if row.group else None
    return f"{row.get_kind_display()} {row.name!r}" + (f" of {owner}" if owner else "")
