"""Trades the code for tokens, with whichever kind of client authentication the provider takes.

A provider's metadata lists the methods that it knows, and not the one that it demands of this client. So a refused
method is followed by the next. Providers check the client before they spend the code.
"""

import re
from enum import StrEnum
from typing import Any
from urllib.parse import quote_plus

from allauth.socialaccount.providers.oauth2.client import OAuth2Client, OAuth2Error

_ERROR_CODE = re.compile(r'"error": ?"(\w{1,40})"')


class Refused(Exception):
    """Its text is for the log. allauth's own would quote the provider's whole answer."""


class _Method(StrEnum):
    POST = "client_secret_post"
    BASIC = "client_secret_basic"
    UNENCODED_BASIC = "client_secret_basic without URL-encoding"
    """The standard demands that encoding, and some providers do not undo it."""


_last_accepted: dict[str, _Method] = {}


def redeem(client: OAuth2Client, code: str, verifier: str, advertised: list[str]) -> dict[str, Any]:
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
                raise Refused("it refused the code (invalid_grant)") from None
        else:
            _last_accepted[client.access_token_url] = method
            return tokens
    told = ", ".join(f"{method}: {error}" for method, error in errors.items())
    raise Refused(f"it gave no token ({told}). Check SECONDKEY_OIDC_CLIENT_ID and SECONDKEY_OIDC_CLIENT_SECRET")
