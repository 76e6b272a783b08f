"""The exchange with the identity provider, by allauth's OIDC client. Import it only once it is needed."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from allauth.socialaccount.internal import statekit
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from requests import RequestException

from approvals.config import oidc
from approvals.services.identities import Identity
from approvals.web.accounts import session

_ID = "oidc"
_SUBJECT_LENGTH = 191
_ERROR_CODE = re.compile(r'"error": ?"(\w{1,40})"')


class Failed(Exception):
    """Its text is for the log, and holds no token."""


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


def begin(request: HttpRequest, errand: dict[str, Any], *, afresh: bool) -> str:
    """Where to send the browser. `errand` comes back from `errand_of`."""
    nonce = secrets.token_urlsafe(24)
    asked = {"nonce": nonce} | ({"max_age": "0", "prompt": "login"} if afresh else {})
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
        tokens = client.get_access_token_data(request, app, client.get_client(request, app), errand["verifier"])
        claims = signed = client._decode_id_token(app, tokens["id_token"])
        subject = signed["sub"]
        if signed.get("nonce") != errand["nonce"] or signed.get("azp", given.client_id) != given.client_id:
            raise Failed("its ID token was made for another request")
        if not 0 < len(subject) <= _SUBJECT_LENGTH or not subject.isprintable():
            raise Failed(f"its subject is not a text of 1 to {_SUBJECT_LENGTH} characters")
        is_lacking = None in (_claim(signed, given.groups_claim), _claim(signed, given.username_claim))
        if is_lacking and "userinfo_endpoint" in client.openid_config:
            if (more := client._fetch_user_info(tokens["access_token"]))["sub"] != subject:
                raise Failed("its user info is about someone else")
            claims = more | signed
        at = signed.get("auth_time")
        auth_time = min(datetime.fromtimestamp(at, UTC), timezone.now()) if at else None
    name, values = _claim(claims, given.username_claim), _claim(claims, given.groups_claim)
    claimed = frozenset(each for each in (values if isinstance(values, list) else [values]) if isinstance(each, str))
    return Identity(subject, name if isinstance(name, str) else "", claimed, session.address(request)), auth_time


def _claim(claims: Any, name: str) -> Any:
    """By its whole name, which may be an address, or else by a path such as realm_access.roles."""
    if name in claims:
        return claims[name]
    for step in name.split("."):
        claims = claims.get(step) if isinstance(claims, dict) else None
    return claims


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except OAuth2Error as error:
        # Its own text quotes the provider's whole answer.
        code = _ERROR_CODE.search(str(error))
        raise Failed(f"it gave no valid token ({code[1] if code else type(error.__cause__).__name__})") from None
    except RequestException as error:
        raise Failed(f"it does not answer as it should ({error})") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise Failed(f"its answer is malformed ({type(error).__name__})") from None
