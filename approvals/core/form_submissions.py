"""Lets each submission of a form change the database once, and stores its answer for a few minutes."""

import re
import uuid
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from approvals.core import transactions
from approvals.models.submissions import Ending, Submission

ANSWER_LIFE = timedelta(minutes=5)
_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|WITH)\b", re.IGNORECASE)


class AlreadySent(BaseException):
    """Another request has made this change. It is no `Exception`, so no view or library catches it and goes on."""


class Guard:
    """Django's `execute_wrapper` for one request. It records the submission just before the request's first write.

    So a request that only reads costs no write, and a change that is rolled back takes its record with it. Of two
    requests that race, the second waits for the first one's transaction and then meets its record.
    """

    def __init__(self, submission_id: str) -> None:
        self.id, self.attempt = submission_id, uuid.uuid4()
        self._is_recording = self._is_committed = False

    def __call__(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        if not self._is_recording and not self._is_committed and _WRITE.match(sql):
            self._record()
        return execute(sql, *arguments)

    def _record(self) -> None:
        """Records the submission. It runs at each write until a commit, since a savepoint may roll the record back."""
        self._is_recording = True
        try:
            if (attempt := self._recorded_attempt()) is None:
                row = Submission(id=self.id, attempt=self.attempt, sent_at=timezone.now())
                Submission.objects.bulk_create([row], ignore_conflicts=True)
                attempt = self._recorded_attempt()
                transaction.on_commit(lambda: setattr(self, "_is_committed", attempt == self.attempt))
        finally:
            self._is_recording = False
        if attempt != self.attempt:
            raise AlreadySent

    def _recorded_attempt(self) -> uuid.UUID | None:
        return Submission.objects.filter(id=self.id).values_list("attempt", flat=True).first()


def find(submission_id: str) -> Submission | None:
    return Submission.objects.filter(id=submission_id).first()


def store_answer(submission: Submission, ending: Ending, encrypted_answer: str = "") -> None:
    with transactions.writing(checks_key=False):
        Submission.objects.filter(id=submission.id, attempt=submission.attempt).update(
            answered_at=timezone.now(), ending=ending, encrypted_answer=encrypted_answer
        )


def forget(submission: Submission) -> None:
    with transactions.writing(checks_key=False):
        Submission.objects.filter(id=submission.id, attempt=submission.attempt).delete()


def tidy() -> None:
    """Removes old answers, and the records of forms whose sign-in has ended, since no later one can send them."""
    now = timezone.now()
    old = Submission.objects.filter(sent_at__lt=now - ANSWER_LIFE - timedelta(seconds=settings.SESSION_COOKIE_AGE))
    answers = Submission.objects.filter(answered_at__lt=now - ANSWER_LIFE).exclude(encrypted_answer="")
    if old.exists() or answers.exists():
        with transactions.writing():
            old.delete()
            answers.update(encrypted_answer="")
