"""Records sign-ins, sign-outs and failed attempts in the audit log, and ends sessions."""

from collections.abc import Iterable

from allauth.usersessions.models import UserSession
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django.db.models import F
from django.utils import timezone

from admission.accounts import sign_in
from approvals.accounts import allauth_internals
from approvals.core import changes, transactions
from approvals.models import User
from approvals.notify import receivers
from approvals.push import devices


def record_sign_in(person: User, methods: Iterable[str], address: str) -> None:
    with transactions.writing():
        failures = sum(_lock_failure_counts(person).values())
        if failures:
            User.objects.filter(pk=person.pk).update(failed_attempts={})
        changes.record("signed_in", person, methods=list(methods), address=address, failures=failures)


def record_confirmation(person: User, method: str, address: str) -> None:
    with transactions.writing():
        changes.record("identity_confirmed", person, methods=[method], address=address)


def record_failure(person: User, method: str, address: str) -> None:
    """Records a failed attempt. Each method has its own count, so wrong passwords cannot hide wrong codes."""
    with transactions.writing(), changes.as_system():
        failures = _lock_failure_counts(person)
        count = failures[method] = failures.get(method, 0) + 1
        User.objects.filter(pk=person.pk).update(failed_attempts=failures)
        if count <= sign_in.FAILURES_RECORDED:
            data = {"username": person.username, "methods": [method], "address": address}
            changes.record("sign_in_failed", None, **data, is_last=count == sign_in.FAILURES_RECORDED)


def record_sign_out(person: User) -> None:
    with transactions.writing():
        changes.record("signed_out", person)


def sessions_of(person: User) -> list[UserSession]:
    """Returns a person's sessions, newest first, and deletes those that have ended in some other way."""
    return sorted(UserSession.objects.purge_and_list(person), key=lambda each: each.created_at, reverse=True)


def end(person: User, sign_ins: Iterable[UserSession]) -> None:
    """Ends these sessions. Once this returns, none of their requests is still writing."""
    with transactions.writing(changes_policy=True):
        for each in sign_ins:
            if browser := SessionStore(each.session_key).get(devices.SESSION_KEY):
                receivers.drop(person, devices.in_browser(browser))
            each.end()
            changes.record("sign_in_ended", person, address=each.ip)


def end_all(person: User) -> None:
    """Ends all of a person's sessions, by changing a counter that is part of their session hash."""
    User.objects.filter(pk=person.pk).update(times_signed_out=F("times_signed_out") + 1)
    devices.drop_all(person)


def lock_account(person: User) -> User:
    """Locks and reads the person's row. Refuses if a reset ended their sign-in while the request waited for that."""
    current = User.objects.select_for_update(no_key=True).get(pk=person.pk)
    sign_in.check_not_ended(person.get_session_auth_hash(), current.get_session_auth_hash())
    return current


def delete_expired() -> None:
    """Deletes expired sessions and rate-limit counters. Anyone can create them, and Django removes neither."""
    counters = connection.ops.quote_name(str(settings.CACHES["default"]["LOCATION"]))
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with transactions.writing(), connection.cursor() as cursor:
        SessionStore.clear_expired()
        allauth_internals.clear_expired()
        cursor.execute(f"DELETE FROM {counters} WHERE expires < %s", [now])


def _lock_failure_counts(person: User) -> dict[str, int]:
    locked = User.objects.select_for_update(no_key=True).filter(pk=person.pk)
    return dict(locked.values_list("failed_attempts", flat=True).get())
