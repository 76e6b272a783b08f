"""The exchange with the identity provider, by allauth's OIDC client. Import it only once it is needed."""

import json
import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

from allauth.socialaccount.models import SocialApp
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from requests import RequestException

from admission.accounts import provider_groups
from admission.accounts.usernames import ProviderNames
from admission.base.errors import Forbidden
from approvals.accounts import single_sign_on
from approvals.accounts.allauth_internals import (
    OAuth2Error,
    OpenIDConnectOAuth2Adapter,
    OpenIDConnectProvider,
    statekit,
)
from approvals.accounts.single_sign_on import Identity
from approvals.config import oidc
from approvals.core.identities import normal_username
from approvals.web.accounts import session

logger = logging.getLogger(__name__)

_ID = "oidc"
_SUBJECT_LENGTH = 191
_ERROR_CODE = re.compile(r'"error": ?"(\w{1,40})"')
_WITH_AUTH_TIME = json.dumps({"id_token": {"auth_time": {"essential": True}}})


class Failed(Exception):
    """Its text is for the log, and holds no token."""


class _Method(StrEnum):
    POST = "client_secret_post"
    BASIC = "client_secret_basic"
    UNENCODED_BASIC = "client_secret_basic without URL-encoding"
    """The standard demands that encoding, and some providers do not undo it."""


_last_accepted: dict[str, _Method] = {}


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    def __init__(self, request: HttpRequest) -> None:
        given = settings.OIDC
        options = {"server_url": given.issuer + oidc.DISCOVERY, "oauth_pkce_enabled": True, "scope": given.scopes}
        client = {"client_id": given.client_id, "secret": given.client_secret}
        super().__init__(request, app=SocialApp(provider=self.id, provider_id=_ID, settings=options, **client))

    def get_oauth2_adapter(self, request: HttpRequest) -> "_Client":
        return _Client(request, _ID)


class _Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> _Provider:
        return _Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return settings.PUBLIC_URL + reverse("oidc_callback")

    @cached_property
    def openid_config(self) -> Any:
        """allauth trusts an ID token for having come straight from the token endpoint, so that must be protected."""
        config = super().openid_config
        if config["issuer"].rstrip("/") != settings.OIDC.issuer:
            raise Failed(f"it calls itself {config['issuer']!r}, which is not SECONDKEY_OIDC_ISSUER")
        for name in ("authorization_endpoint", "token_endpoint", "userinfo_endpoint"):
            if name in config and not oidc.is_protected(config[name]):
                raise Failed(f"its {name} is not an https:// address")
        return config

    def redeem_code(self, app: SocialApp, verifier: str) -> dict[str, Any]:
        advertised = self.openid_config.get("token_endpoint_auth_methods_supported") or []
        client = self.get_client(self.request, app)
        tokens = _redeem(client, self.request.GET["code"], verifier, advertised)
        self.did_fetch_access_token = True
        return tokens


def begin(request: HttpRequest, errand: dict[str, Any], *, afresh: bool) -> str:
    """Where to send the browser. `errand` comes back from `errand_of`."""
    nonce = secrets.token_urlsafe(24)
    asked = {"nonce": nonce} | ({"max_age": "0", "prompt": "login"} if afresh else {})
    if settings.OIDC.is_google:
        asked = {"nonce": nonce, "claims": _WITH_AUTH_TIME} | ({"prompt": "select_account"} if afresh else {})
    with _talking():
        answer = _Provider(request).redirect(request, "login", data=errand | {"nonce": nonce}, auth_params=asked)
        return str(answer.url)


def errand_of(request: HttpRequest) -> dict[str, Any] | None:
    """Once only, and only in the browser that began it."""
    state = statekit.unstash_state(request, provider_id=_ID, state_id=request.GET.get("state", ""))
    return state["data"] | {"verifier": state["pkce_code_verifier"]} if state else None


def finish(request: HttpRequest, errand: dict[str, Any]) -> tuple[Identity, datetime | None]:
    """Who it is, and when the provider last made them prove it."""
    given, client = settings.OIDC, _Client(request, _ID)
    with _talking():
        app = client.get_provider().app
        tokens = client.redeem_code(app, errand["verifier"])
        told = signed = client._decode_id_token(app, tokens["id_token"])
        subject = signed["sub"]
        if signed.get("nonce") != errand["nonce"] or signed.get("azp", given.client_id) != given.client_id:
            raise Failed("its ID token was made for another request")
        if not 0 < len(subject) <= _SUBJECT_LENGTH or not subject.isprintable():
            raise Failed(f"its subject is not a text of 1 to {_SUBJECT_LENGTH} characters")
        is_lacking = None in (
            provider_groups.find(signed, given.groups_claim),
            provider_groups.find(signed, given.username_claim),
        )
        if is_lacking and "userinfo_endpoint" in client.openid_config:
            if (more := client._fetch_user_info(tokens["access_token"]))["sub"] != subject:
                raise Failed("its user info is about someone else")
            told = more | signed
        at = signed.get("auth_time")
        auth_time = min(datetime.fromtimestamp(at, UTC), timezone.now()) if at else None
    address = session.address(request)
    return Identity(subject, _names(told), _groups(told, subject, address), address), auth_time


def _names(told: dict[str, Any]) -> ProviderNames:
    found = (provider_groups.find(told, each) for each in (settings.OIDC.username_claim, "email", "name"))
    username, email, full_name = (normal_username(each) if isinstance(each, str) else "" for each in found)
    return ProviderNames(username, email, full_name, provider_groups.is_true(told.get("email_verified")))


def _groups(told: dict[str, Any], subject: str, address: str) -> frozenset[str]:
    name = settings.OIDC.groups_claim
    try:
        groups = provider_groups.groups(told, name)
    except Forbidden as refusal:
        logger.error(
            "The identity provider did not list the groups of %r in the claim %r (%s). Have it send only the groups "
            "that are assigned to this application, or set SECONDKEY_OIDC_GROUPS_CLAIM to another claim, such as roles",
            subject,
            name,
            refusal.reason.code,
        )
        single_sign_on.note_failure(subject, address)
        raise
    if provider_groups.find(told, name) is None:
        logger.warning("The identity provider sent no claim %r for %r. It sent: %r", name, subject, sorted(told)[:50])
    return groups


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except OAuth2Error as error:
        raise Failed(f"it gave no valid token ({type(error.__cause__).__name__})") from None
    except RequestException as error:
        raise Failed(f"it does not answer as it should ({error})") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise Failed(f"its answer is malformed ({type(error).__name__})") from None


def _redeem(client: Any, code: str, verifier: str, advertised: list[str]) -> dict[str, Any]:
    plain = client.consumer_key, client.consumer_secret
    encoded = quote_plus(plain[0]), quote_plus(plain[1])
    methods = [_Method.BASIC] if encoded == plain else [_Method.BASIC, _Method.UNENCODED_BASIC]
    methods.insert(0 if _Method.POST in advertised else len(methods), _Method.POST)
    methods.sort(key=lambda each: each is not _last_accepted.get(client.access_token_url))
    errors: dict[_Method, str] = {}
    for method in methods:
        client.basic_auth = method is not _Method.POST
        client.consumer_key, client.consumer_secret = encoded if method is _Method.BASIC else plain
        try:
            tokens: dict[str, Any] = client.get_access_token(code, pkce_code_verifier=verifier)
        except OAuth2Error as error:
            errors[method] = found[1] if (found := _ERROR_CODE.search(str(error))) else "no error code"
            if errors[method] == "invalid_grant":
                raise Failed("it refused the code (invalid_grant)") from None
        else:
            _last_accepted[client.access_token_url] = method
            return tokens
    told = ", ".join(f"{method}: {error}" for method, error in errors.items())
    raise Failed(f"it gave no token ({told}). Check SECONDKEY_OIDC_CLIENT_ID and SECONDKEY_OIDC_CLIENT_SECRET")
