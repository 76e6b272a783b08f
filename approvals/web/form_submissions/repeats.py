"""Makes forms idempotent: a repeated submission changes nothing, and gets the first response or an explanation."""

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
from approvals.web.form_submissions.responses import Fingerprint, StoredResponse, browser_id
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
class _PostState:
    """One POST on its way through the middleware."""

    exit_stack: ExitStack
    fingerprint: Fingerprint | None = None
    guard: form_submissions.Guard | None = None
    person: str = ""


class RepeatedFormMiddleware:
    """Detects repeated submissions, and replays a response only to the browser that sent the form.

    It wraps the session middleware, so that it sees the cookies and the writes of a sign-in. Its `process_view` comes
    before the checks of the sign-in and the CSRF token, since the first submission may have replaced both.
    """

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST" or request.path_info.startswith("/api/"):
            return self.get_response(request)
        response = None
        try:
            with ExitStack() as exit_stack:
                request._post_state = post = _PostState(exit_stack)  # type: ignore[attr-defined]
                response = self.get_response(request)
        except form_submissions.AlreadySent:
            pass
        if post.fingerprint and post.guard:
            try:
                response = _store_or_replay(request, response, post.fingerprint, post.guard, post.person)
            except DatabaseError as error:
                if response is None:
                    raise
                # The response is still sent, since it may contain a secret that exists nowhere else.
                logger.warning("The answer to a form could not be kept: %s", type(error).__name__)
        assert response is not None
        return response

    def process_view(self, request: HttpRequest, *_view: Any) -> None:
        post: _PostState | None = getattr(request, "_post_state", None)
        # The stop switch is exempt, since nothing may delay it and no earlier response may replace it.
        is_stop_switch = request.resolver_match is not None and request.resolver_match.url_name == "stop"
        if post is None or is_stop_switch or not request.POST.get("csrfmiddlewaretoken"):
            return
        post.person = f"{user.pk} {user.role}" if isinstance(user := request.user, User) else ""
        fingerprint = Fingerprint(request)
        earlier = form_submissions.find(fingerprint.id)
        if earlier and _may_run_again(earlier):
            form_submissions.forget(earlier)
            earlier = None
        post.fingerprint, post.guard = fingerprint, form_submissions.Guard(fingerprint.id)
        if earlier:
            raise form_submissions.AlreadySent
        post.exit_stack.enter_context(connection.execute_wrapper(post.guard))


def _may_run_again(earlier: Submission) -> bool:
    """Whether a refused form may run again. Its cause may be gone, but a double click must count only once."""
    if earlier.ending != Ending.REPEATABLE or earlier.answered_at is None:
        return False
    return abs(timezone.now() - earlier.answered_at) > _DOUBLE_CLICK


def _store_or_replay(
    request: HttpRequest,
    response: HttpResponseBase | None,
    fingerprint: Fingerprint,
    guard: form_submissions.Guard,
    person: str,
) -> HttpResponseBase:
    """Stores the response, or replays the first one if this request is a repeat.

    A request that wrote nothing may still be a repeat, which the first submission's change has made fail.
    """
    submission = form_submissions.find(fingerprint.id)
    if submission is None:
        return pages.to_unanswered(request) if response is None else response
    if response is None or submission.attempt != guard.attempt:
        return _replay(request, _wait_for_response(submission), fingerprint, person)
    if response.status_code >= 500:
        form_submissions.store_answer(submission, Ending.FAILED)
        return response
    is_page = response.get("Content-Type", "").startswith("text/html")
    stored = (
        fingerprint.encrypt(StoredResponse.of(request, response, person)) if isinstance(response, HttpResponse) else ""
    )
    # The same form may ask again for anything that is not a page, such as a passkey's challenge or a download.
    ending = Ending.DONE if response.status_code < 400 and is_page else Ending.REPEATABLE
    form_submissions.store_answer(submission, ending, stored)
    return response


def _wait_for_response(submission: Submission) -> Submission | None:
    """Waits for the first request, which may be in another process. Returns None if it fails or takes too long."""
    # The polls are counted, so that no step of the clock lengthens the wait.
    polls = min(submission.sent_at + _LONGEST_WAIT - timezone.now(), _LONGEST_WAIT).total_seconds() / _POLL_SECONDS
    latest: Submission | None = submission
    if not submission.answered_at and _waiting_places.acquire(blocking=False):
        try:
            while latest and not latest.answered_at and polls > 0:
                time.sleep(_POLL_SECONDS)
                latest, polls = form_submissions.find(submission.id), polls - 1
        finally:
            _waiting_places.release()
    return latest if latest and latest.answered_at and latest.ending != Ending.FAILED else None


def _replay(
    request: HttpRequest, submission: Submission | None, fingerprint: Fingerprint, person: str
) -> HttpResponseBase:
    if submission is None or submission.answered_at is None:
        return pages.to_unanswered(request)
    stored, age = fingerprint.decrypt(submission.encrypted_answer), timezone.now() - submission.answered_at
    if stored is None or browser_id(request.COOKIES) not in stored.browsers:
        return pages.to_already_sent(request)
    if stored.location:
        return stored.response() if abs(age) <= _REDIRECT_LIFE else pages.to_already_sent(request, stored.location)
    # A page may contain a secret, so its reader must still be signed in, with the same role.
    if abs(age) <= form_submissions.ANSWER_LIFE and stored.person == person:
        return stored.response()
    return pages.to_already_sent(request)
