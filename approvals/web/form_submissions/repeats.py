"""A form that has changed something changes nothing when it is sent again. It gets the first answer, or is told so."""

import logging
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone

from approvals.core import form_submissions
from approvals.models import User
from approvals.models.submissions import Ending, Submission
from approvals.web.form_submissions import pages
from approvals.web.form_submissions.responses import Answer, Fingerprint, browser
from approvals.web.middleware import Handler

logger = logging.getLogger(__name__)

# A redirect carries a message such as "Saved", which may soon be untrue, and perhaps a sign-in.
_REDIRECT_LIFE = timedelta(seconds=15)
_DOUBLE_CLICK = timedelta(seconds=2)
_LONGEST_WAIT = timedelta(seconds=15)
_POLL_SECONDS = 0.05
# A repeat waits in a web thread, and the stop switch needs one too.
_waiting_places = threading.Semaphore(settings.THREADS // 2)


@dataclass
class _Sending:
    """One POST on its way through the middleware."""

    guarding: ExitStack
    fingerprint: Fingerprint | None = None
    guard: form_submissions.Guard | None = None
    person: str = ""


class RepeatedFormMiddleware:
    """It stands outside the session's middleware, so that it sees the cookies and the writes of a sign-in.

    Its `process_view` comes before the checks of the sign-in and the CSRF token, since the first submission may have
    replaced both. An answer goes only to the browser that sent the form.
    """

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST" or request.path_info.startswith("/api/"):
            return self.get_response(request)
        response = None
        try:
            with ExitStack() as guarding:
                request._sending = sending = _Sending(guarding)  # type: ignore[attr-defined]
                response = self.get_response(request)
        except form_submissions.AlreadySent:
            pass
        if sending.fingerprint and sending.guard:
            try:
                response = _conclude(request, response, sending.fingerprint, sending.guard, sending.person)
            except DatabaseError as error:
                if response is None:
                    raise
                # This answer may hold a secret that exists nowhere else.
                logger.warning("The answer to a form could not be kept: %s", type(error).__name__)
        assert response is not None
        return response

    def process_view(self, request: HttpRequest, *_view: Any) -> None:
        sending: _Sending | None = getattr(request, "_sending", None)
        if sending is None or _is_the_stop_switch(request) or not request.POST.get("csrfmiddlewaretoken"):
            return
        sending.person = f"{user.pk} {user.role}" if isinstance(user := request.user, User) else ""
        fingerprint = Fingerprint(request)
        earlier = form_submissions.find(fingerprint.id)
        if earlier and _may_run_again(earlier):
            form_submissions.forget(earlier)
            earlier = None
        sending.fingerprint, sending.guard = fingerprint, form_submissions.Guard(fingerprint.id)
        if earlier:
            raise form_submissions.AlreadySent
        sending.guarding.enter_context(connection.execute_wrapper(sending.guard))


def _is_the_stop_switch(request: HttpRequest) -> bool:
    """Nothing may delay it, and no earlier answer may stand in for it."""
    return request.resolver_match is not None and request.resolver_match.url_name == "stop"


def _may_run_again(earlier: Submission) -> bool:
    """The cause of a refusal may have gone since. But a double click must not count as two failed attempts."""
    if earlier.ending != Ending.REPEATABLE or earlier.answered_at is None:
        return False
    return abs(timezone.now() - earlier.answered_at) > _DOUBLE_CLICK


def _conclude(
    request: HttpRequest,
    response: HttpResponseBase | None,
    fingerprint: Fingerprint,
    guard: form_submissions.Guard,
    person: str,
) -> HttpResponseBase:
    """A request that wrote nothing may still be a repeat, which the first submission's change has made fail."""
    submission = form_submissions.find(fingerprint.id)
    if submission is None:
        return pages.to_unanswered(request) if response is None else response
    if response is None or submission.attempt != guard.attempt:
        return _answer_again(request, _answered(submission), fingerprint, person)
    if response.status_code >= 500:
        form_submissions.keep_answer(submission, Ending.FAILED)
        return response
    is_page = response.get("Content-Type", "").startswith("text/html")
    answer = fingerprint.encrypt(Answer.of(request, response, person)) if isinstance(response, HttpResponse) else ""
    # What is no page, such as a passkey's challenge or a download, is asked for anew from the same form.
    ending = Ending.DONE if response.status_code < 400 and is_page else Ending.REPEATABLE
    form_submissions.keep_answer(submission, ending, answer)
    return response


def _answered(submission: Submission) -> Submission | None:
    """Waits for the first request, which may be in another process. None if it has failed or is taking too long."""
    # Counted, so that no step of the clock lengthens the wait.
    polls = min(submission.sent_at + _LONGEST_WAIT - timezone.now(), _LONGEST_WAIT).total_seconds() / _POLL_SECONDS
    found: Submission | None = submission
    if not submission.answered_at and _waiting_places.acquire(blocking=False):
        try:
            while found and not found.answered_at and polls > 0:
                time.sleep(_POLL_SECONDS)
                found, polls = form_submissions.find(submission.id), polls - 1
        finally:
            _waiting_places.release()
    return found if found and found.answered_at and found.ending != Ending.FAILED else None


def _answer_again(
    request: HttpRequest, submission: Submission | None, fingerprint: Fingerprint, person: str
) -> HttpResponseBase:
    if submission is None or submission.answered_at is None:
        return pages.to_unanswered(request)
    answer, age = fingerprint.decrypt(submission.encrypted_answer), timezone.now() - submission.answered_at
    if answer is None or browser(request.COOKIES) not in answer.browsers:
        return pages.to_already_sent(request)
    if answer.location:
        return answer.response() if abs(age) <= _REDIRECT_LIFE else pages.to_already_sent(request, answer.location)
    # A page may hold a secret, so its reader must still be signed in, with the same role.
    if abs(age) <= form_submissions.ANSWER_LIFE and answer.person == person:
        return answer.response()
    return pages.to_already_sent(request)
