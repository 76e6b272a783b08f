"""Parses and checks the `SECONDKEY_OIDC_` variables."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from admission.accounts import sign_in
from admission.base import limits
from admission.base.times import parse_duration

NAMES = (
    *("ISSUER", "CLIENT_ID", "NAME", "SCOPES", "USERNAME_CLAIM"),
    *("GROUPS_CLAIM", "GROUPS", "ADMINS", "AUDITORS", "LAPSE_AFTER"),
)
DISCOVERY = "/.well-known/openid-configuration"
GOOGLE = "https://accounts.google.com"
# The issuer is stored with each identity, in a column of allauth's.
_ISSUER_LENGTH = 200


@dataclass(frozen=True)
class Oidc:
    issuer: str = ""
    """It is empty if single sign-on is not set up."""
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    name: str = ""
    scopes: tuple[str, ...] = ()
    username_claim: str = ""
    groups_claim: str = ""
    groups: tuple[tuple[str, str], ...] = ()
    admins: frozenset[str] = frozenset()
    auditors: frozenset[str] = frozenset()
    lapse_after: timedelta = sign_in.LAPSE_AFTER
    """It also applies to the accounts that remain after single sign-on is turned off."""

    @property
    def is_google(self) -> bool:
        """Google cannot be asked to authenticate someone again, and reports when it last did only on request."""
        return self.issuer == GOOGLE


def parse(given: Mapping[str, str], client_secret: str, public_url: str) -> Oidc:
    if not given["ISSUER"]:
        if client_secret or any(given.values()):
            raise _error("ISSUER", "must be set too, or else no other SECONDKEY_OIDC_ variable.")
        return Oidc()
    issuer = given["ISSUER"].removesuffix(DISCOVERY).rstrip("/")
    if not is_protected(issuer) or len(issuer) > _ISSUER_LENGTH:
        raise _error("ISSUER", "must be an https:// address such as https://id.example.com/realms/staff.")
    if not public_url:
        raise _error("ISSUER", "needs SECONDKEY_URL, to which the provider sends people back.")
    for name, value in (("CLIENT_ID", given["CLIENT_ID"]), ("CLIENT_SECRET", client_secret)):
        if not value:
            raise _error(name, "must be set, as the provider gave it.")
    scopes = (given["SCOPES"] or "profile").replace(",", " ").split()
    oidc = Oidc(
        issuer=issuer,
        client_id=given["CLIENT_ID"],
        client_secret=client_secret,
        name=given["NAME"] or urlsplit(issuer).hostname or "",
        scopes=tuple(dict.fromkeys(["openid", *scopes])),
        username_claim=given["USERNAME_CLAIM"] or "preferred_username",
        groups_claim=given["GROUPS_CLAIM"] or "groups",
        groups=tuple(map(_pair, _items(given["GROUPS"]))),
        admins=frozenset(_items(given["ADMINS"])),
        auditors=frozenset(_items(given["AUDITORS"])),
        lapse_after=_lapse_after(given["LAPSE_AFTER"]) if given["LAPSE_AFTER"] else sign_in.LAPSE_AFTER,
    )
    if not (oidc.groups or oidc.admins or oidc.auditors):
        raise _error("GROUPS", "must map at least one value, such as sre=reviewers. Without one, nobody gets in.")
    return oidc


def is_protected(url: str) -> bool:
    """Whether traffic to this URL is encrypted by TLS, or never leaves the machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    return is_local or (parts.scheme == "https" and bool(parts.hostname))


def _lapse_after(text: str) -> timedelta:
    with suppress(ValueError):
        if (duration := parse_duration(text)) >= timedelta(hours=1):
            return duration
    raise _error("LAPSE_AFTER", f"must be a duration from 1h up, such as 7d or 90d, not '{text}'.")


def _items(text: str) -> list[str]:
    """Splits a list at commas, or at semicolons if it has any, since a directory's names contain commas."""
    return [each.strip() for each in re.split(r"[;\n]" if ";" in text else r"[,\n]", text) if each.strip()]


def _pair(item: str) -> tuple[str, str]:
    value, _sign, group = (each.strip() for each in item.rpartition("="))
    if not value or not 0 < len(group) <= limits.NAME_LENGTH or not group.isprintable():
        raise _error("GROUPS", f"must list pairs such as sre=reviewers, the provider's value first, not '{item}'.")
    return value, group


def _error(name: str, cause: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"SECONDKEY_OIDC_{name} {cause}")
