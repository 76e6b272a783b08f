"""Identifies a form submission by its fingerprint, and encrypts the stored copy of its response."""

import json
from base64 import urlsafe_b64encode
from dataclasses import asdict, dataclass
from hashlib import sha256

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from approvals.config import signing


@dataclass(frozen=True)
class StoredResponse:
    """The response to a form, stored so that a repeated submission can be given it again."""

    status: int
    headers: dict[str, str]
    cookies: list[str]
    """The `Set-Cookie` values. A browser drops the first response to a double click, along with its sign-in."""
    text: str
    browsers: list[str]
    """The browser that sent the form, before and after it took those cookies."""
    person: str
    """Who was signed in, and in which role."""

    @classmethod
    def of(cls, request: HttpRequest, response: HttpResponse, person: str) -> "StoredResponse":
        after = request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()}
        cookies = [each.OutputString() for each in response.cookies.values()]
        browsers = [browser_id(request.COOKIES), browser_id(after)]
        return cls(response.status_code, dict(response.items()), cookies, response.text, browsers, person)

    @property
    def location(self) -> str | None:
        return self.headers.get("Location") or self.headers.get("HX-Redirect")

    def response(self) -> HttpResponseBase:
        response = HttpResponse(self.text, status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        response["Cache-Control"] = "no-store"
        return response


class Fingerprint:
    """A keyed hash of everything that was sent, which also gives the key that encrypts the response.

    Django masks the CSRF token anew each time that it renders a page. So the same form with the same values has
    another fingerprint on a page that was loaded again, and only that page's browser can know either.
    """

    def __init__(self, request: HttpRequest) -> None:
        files = [(name, [_digest(each) for each in uploads]) for name, uploads in sorted(request.FILES.lists())]
        sent = json.dumps(
            [request.get_full_path(), "HX-Request" in request.headers, sorted(request.POST.lists()), files]
        )
        self.id = signing.derive_key("submission.id", sent).hex()
        self._cipher = Fernet(urlsafe_b64encode(signing.derive_key("submission.answer", sent)))

    def encrypt(self, stored: StoredResponse) -> str:
        return self._cipher.encrypt(json.dumps(asdict(stored)).encode()).decode()

    def decrypt(self, encrypted: str) -> StoredResponse | None:
        try:
            return StoredResponse(**json.loads(self._cipher.decrypt(encrypted)))
        except InvalidToken:
            return None


def browser_id(cookies: dict[str, str]) -> str:
    """Identifies a browser by a MAC of its session and CSRF cookies."""
    names = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
    return signing.mac("submission.browser", json.dumps([cookies.get(name, "") for name in names]))


def _digest(upload: "UploadedFile[bytes]") -> str:
    digest = sha256(upload.read()).hexdigest()
    upload.seek(0)
    return digest
