"""The `SECONDKEY_` variables, read and checked."""

import os
import re
from dataclasses import dataclass, field
from email.utils import parseaddr
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

_LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")
_SMTP_PORTS = {"smtp+starttls": 587, "smtps": 465, "smtp": 25}
_HOST_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")


@dataclass(frozen=True)
class Smtp:
    scheme: str = ""
    host: str = ""
    """Empty if mail is not set up."""
    port: int = 0
    user: str = ""
    password: str = field(default="", repr=False)
    sender: str = ""


@dataclass(frozen=True)
class Environment:
    data_dir: Path
    url: str
    allowed_hosts: list[str]
    trusted_proxies: list[str]
    webhook_private_hosts: list[str | IPv4Network | IPv6Network]
    threads: int
    max_open_cards: int
    writes_per_minute: int
    log_level: str
    smtp: Smtp
    database_url: str = field(repr=False)
    redis_url: str = field(repr=False)
    secret_key: str = field(repr=False)


def read() -> Environment:
    return Environment(
        data_dir=Path(_text("DATA_DIR") or "secondkey-data").expanduser().resolve(),
        url=_public_url(),
        allowed_hosts=_list("ALLOWED_HOSTS"),
        trusted_proxies=_list("TRUSTED_PROXIES") or ["127.0.0.1", "::1"],
        webhook_private_hosts=_hosts_and_networks("WEBHOOK_PRIVATE_HOSTS"),
        threads=_count("THREADS", 8),
        max_open_cards=_count("MAX_OPEN_CARDS", 1000),
        writes_per_minute=_count("WRITES_PER_MINUTE", 6000),
        log_level=_log_level(),
        smtp=_smtp(),
        database_url=_service_url("DATABASE_URL", "postgresql", "postgres"),
        redis_url=_service_url("REDIS_URL", "redis", "rediss"),
        secret_key=_secret("SECRET_KEY"),
    )


def _text(name: str) -> str:
    return os.environ.get(f"SECONDKEY_{name}", "").strip()


def _fault(name: str, cause: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"SECONDKEY_{name} {cause}")


def _secret(name: str) -> str:
    """The variable itself, or the file that its `_FILE` twin names."""
    path = _text(f"{name}_FILE")
    if not path:
        return _text(name)
    if _text(name):
        raise _fault(name, f"and SECONDKEY_{name}_FILE are both set. Set one.")
    try:
        secret = Path(path).read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise _fault(f"{name}_FILE", f"cannot be read: {error}") from None
    if not secret:
        raise _fault(f"{name}_FILE", "names an empty file.")
    return secret


def _list(name: str) -> list[str]:
    return _text(name).lower().replace(",", " ").split()


def _hosts_and_networks(name: str) -> list[str | IPv4Network | IPv6Network]:
    found: list[str | IPv4Network | IPv6Network] = []
    for each in _list(name):
        host = each.removesuffix(".")
        try:
            found.append(host if _HOST_NAME.fullmatch(host) else ip_network(each.strip("[]")))
        except ValueError:
            examples = "hooks.internal, 10.1.2.3 or 10.1.0.0/16"
            raise _fault(name, f"must list hosts and networks such as {examples}, not '{each}'.") from None
    return found


def _count(name: str, default: int) -> int:
    text = _text(name) or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise _fault(name, f"must be a whole number from 1 up, not '{text}'.")
    return int(text)


def _log_level() -> str:
    level = _text("LOG_LEVEL").upper() or "WARNING"
    if level not in _LOG_LEVELS:
        raise _fault("LOG_LEVEL", f"must be one of {', '.join(_LOG_LEVELS)}.")
    return level


def _service_url(name: str, *schemes: str) -> str:
    url = _secret(name)
    if url and not _is_url(url, schemes):
        # The value may hold a password, so it is not repeated.
        raise _fault(
            name, f"must look like {schemes[0]}://USER:PASSWORD@HOST:PORT/NAME, with the password URL-encoded."
        )
    return url


def _smtp() -> Smtp:
    if not (url := _secret("SMTP_URL")):
        return Smtp()
    if not _is_url(url, tuple(_SMTP_PORTS)) or not (parts := urlsplit(url)).hostname or _has_tail(url):
        schemes = ", ".join(f"{each}://" for each in _SMTP_PORTS)
        raise _fault(
            "SMTP_URL", f"must be one of {schemes} and USER:PASSWORD@HOST:PORT, with the password URL-encoded."
        )
    if parts.scheme == "smtp" and parts.password and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise _fault("SMTP_URL", "would send its password unencrypted. Begin it with smtp+starttls:// or smtps://.")
    sender = _text("MAIL_FROM")
    if not sender.isprintable() or not all(parseaddr(sender)[1].partition("@")):
        raise _fault("MAIL_FROM", "must name the sender of mail, such as Secondkey <secondkey@example.com>.")
    login = unquote(parts.username or ""), unquote(parts.password or "")
    return Smtp(parts.scheme, parts.hostname, parts.port or _SMTP_PORTS[parts.scheme], *login, sender)


def _has_tail(url: str) -> bool:
    parts = urlsplit(url)
    return bool(parts.path.strip("/") or parts.query or parts.fragment)


def _public_url() -> str:
    url = _text("URL").lower().rstrip("/")
    if not url:
        return ""
    if not _is_url(url, ("http", "https")) or not (parts := urlsplit(url)).hostname:
        raise _fault("URL", f"must be an address such as https://secondkey.example.com, not '{url}'.")
    if parts.path or parts.query or parts.fragment or parts.username:
        raise _fault("URL", "must hold only a scheme, a host and a port. Secondkey cannot be served under a path.")
    # A browser leaves the default port out of the origin that it sends.
    return url.removesuffix(":443" if parts.scheme == "https" else ":80")


def _is_url(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and parts.port != 0
    except ValueError:
        return False
