"""The OIDC authorization code flow, on allauth's client. That loads slowly, so import this only when it is needed."""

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
_GROUPS_UNKNOWN = (
    "The identity provider did not list the groups of %r in the claim %r (%s). Have it send only the groups "
    "that are assigned to this application, or set SECONDKEY_OIDC_GROUPS_CLAIM to another claim, such as roles"
)


class Failed(Exception):
    """The provider cannot be used. The message is for the log, so unlike allauth's it never quotes a token."""


class _AuthMethod(StrEnum):
    POST = "client_secret_post"
    BASIC = "client_secret_basic"
    UNENCODED_BASIC = "client_secret_basic without URL-encoding"
    """The standard requires that encoding, and some providers do not undo it."""


_last_accepted: dict[str, _AuthMethod] = {}


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    def __init__(self, request: HttpRequest) -> None:
        config = settings.OIDC
        options = {"server_url": config.issuer + oidc.DISCOVERY, "oauth_pkce_enabled": True, "scope": config.scopes}
        client = {"client_id": config.client_id, "secret": config.client_secret}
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
        """The discovery document. It must name HTTPS endpoints, since allauth trusts an ID token for its origin."""
        config = super().openid_config
        if config["issuer"].rstrip("/") != settings.OIDC.issuer:
            raise Failed(f"it calls itself {config['issuer']!r}, which is not SECONDKEY_OIDC_ISSUER")
        for name in ("authorization_endpoint", "token_endpoint", "userinfo_endpoint"):
            if name in config and not oidc.is_protected(config[name]):
                raise Failed(f"its {name} is not an https:// address")
        return config

    def redeem_code(self, app: SocialApp, verifier: str) -> dict[str, Any]:
        """Trades the code for tokens, trying each method of client authentication until the provider accepts one.

        A provider's metadata lists the methods that it knows, and not the one that it requires of this client.
        Trying several is safe, since providers check the client before they spend the code.
        """
        advertised = self.openid_config.get("token_endpoint_auth_methods_supported") or []
        client, code = self.get_client(self.request, app), self.request.GET["code"]
        plain = client.consumer_key, client.consumer_secret
        encoded = quote_plus(plain[0]), quote_plus(plain[1])
        methods = [_AuthMethod.BASIC] if encoded == plain else [_AuthMethod.BASIC, _AuthMethod.UNENCODED_BASIC]
        methods.insert(0 if _AuthMethod.POST in advertised else len(methods), _AuthMethod.POST)
        methods.sort(key=lambda each: each is not _last_accepted.get(client.access_token_url))
        errors: dict[_AuthMethod, str] = {}
        for method in methods:
            client.basic_auth = method is not _AuthMethod.POST
            client.consumer_key, client.consumer_secret = encoded if method is _AuthMethod.BASIC else plain
            try:
                tokens: dict[str, Any] = client.get_access_token(code, pkce_code_verifier=verifier)
            except OAuth2Error as error:
                errors[method] = match[1] if (match := _ERROR_CODE.search(str(error))) else "no error code"
                if errors[method] == "invalid_grant":
                    raise Failed("it refused the code (invalid_grant)") from None
            else:
                _last_accepted[client.access_token_url] = method
                self.did_fetch_access_token = True
                return tokens
        details = ", ".join(f"{method}: {error}" for method, error in errors.items())
        raise Failed(f"it gave no token ({details}). Check SECONDKEY_OIDC_CLIENT_ID and SECONDKEY_OIDC_CLIENT_SECRET")


def begin(request: HttpRequest, state: dict[str, Any], *, reauthenticate: bool) -> str:
    """Returns the provider's URL to send the browser to. `pop_state` returns `state` when the browser is back."""
    nonce = secrets.token_urlsafe(24)
    params = {"nonce": nonce} | ({"max_age": "0", "prompt": "login"} if reauthenticate else {})
    if settings.OIDC.is_google:
        params = {"nonce": nonce, "claims": _WITH_AUTH_TIME} | ({"prompt": "select_account"} if reauthenticate else {})
    with _provider_errors():
        response = _Provider(request).redirect(request, "login", data=state | {"nonce": nonce}, auth_params=params)
        return str(response.url)


def pop_state(request: HttpRequest) -> dict[str, Any] | None:
    """Returns the state that `begin` stored. It does so only once, and only in the browser that began the flow."""
    stashed = statekit.unstash_state(request, provider_id=_ID, state_id=request.GET.get("state", ""))
    return stashed["data"] | {"verifier": stashed["pkce_code_verifier"]} if stashed else None


def finish(request: HttpRequest, state: dict[str, Any]) -> tuple[Identity, datetime | None]:
    """Redeems the code. Returns the identity, and when the provider last authenticated the person."""
    config, client = settings.OIDC, _Client(request, _ID)
    with _provider_errors():
        app = client.get_provider().app
        tokens = client.redeem_code(app, state["verifier"])
        claims = signed = client._decode_id_token(app, tokens["id_token"])
        subject = signed["sub"]
        if signed.get("nonce") != state["nonce"] or signed.get("azp", config.client_id) != config.client_id:
            raise Failed("its ID token was made for another request")
        if not 0 < len(subject) <= _SUBJECT_LENGTH or not subject.isprintable():
            raise Failed(f"its subject is not a text of 1 to {_SUBJECT_LENGTH} characters")
        needed = (provider_groups.find(signed, name) for name in (config.groups_claim, config.username_claim))
        if None in needed and "userinfo_endpoint" in client.openid_config:
            if (user_info := client._fetch_user_info(tokens["access_token"]))["sub"] != subject:
                raise Failed("its user info is about someone else")
            claims = user_info | signed
        at = signed.get("auth_time")
        auth_time = min(datetime.fromtimestamp(at, UTC), timezone.now()) if at else None
    address = session.client_ip(request)
    return Identity(subject, _names(claims), _groups(claims, subject, address), address), auth_time


def _names(claims: dict[str, Any]) -> ProviderNames:
    values = (provider_groups.find(claims, each) for each in (settings.OIDC.username_claim, "email", "name"))
    username, email, full_name = (normal_username(each) if isinstance(each, str) else "" for each in values)
    return ProviderNames(username, email, full_name, provider_groups.is_true(claims.get("email_verified")))


def _groups(claims: dict[str, Any], subject: str, address: str) -> frozenset[str]:
    name = settings.OIDC.groups_claim
    try:
        groups = provider_groups.groups(claims, name)
    except Forbidden as refusal:
        logger.error(_GROUPS_UNKNOWN, subject, name, refusal.reason.code)
        single_sign_on.record_failure(subject, address)
        raise
    if provider_groups.find(claims, name) is None:
        logger.warning("The identity provider sent no claim %r for %r. It sent: %r", name, subject, sorted(claims)[:50])
    return groups


@contextmanager
def _provider_errors() -> Iterator[None]:
    """Turns every error in an exchange with the provider into `Failed`."""
    try:
        yield
    except OAuth2Error as error:
        raise Failed(f"it gave no valid token ({type(error.__cause__).__name__})") from None
    except RequestException as error:
        raise Failed(f"it does not answer as it should ({error})") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise Failed(f"its answer is malformed ({type(error).__name__})") from None
