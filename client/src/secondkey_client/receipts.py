"""Lets the service that does the work check that Secondkey admitted this very call. Needs the extra `receipts`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

try:
    import cryptography  # noqa: F401
    import jwt
except ImportError as error:
    raise ImportError("Checking receipts needs the extra: pip install 'secondkey-client[receipts]'") from error

from secondkey_client._protocol.args_hash import args_hash
from secondkey_client._protocol.errors import SecondkeyError
from secondkey_client._protocol.receipt_keys import ALGORITHM, KeyCache

__all__ = ["InvalidReceipt", "Receipt", "Verifier"]

_TYPE = "secondkey-receipt+jwt"
_MAX_LENGTH = 65_536
_CLAIMS = ["iss", "jti", "exp", "card", "attempt", "agent", "environment", "tool", "args_sha256", "approvers"]


class InvalidReceipt(SecondkeyError):
    """The receipt does not allow this call, so do not do the work. `code` names the cause."""


@dataclass(frozen=True)
class Receipt:
    id: str
    """The value that `spend` must store."""
    card: str
    attempt: str
    agent: str
    approvers: tuple[str, ...]
    """Empty if the matrix allowed it without a person."""
    expires_at: datetime


class Verifier:
    """Checks receipts against the server's public keys. Make one, and share it between threads.

    `spend` must store the receipt's `id` in one atomic step, and return True only if it was not there before.
    `fetch_from` is where this service reaches Secondkey, if not at its public `url`.
    """

    def __init__(
        self, url: str, *, environment: str, spend: Callable[[Receipt], bool], fetch_from: str | None = None
    ) -> None:
        if not callable(spend):
            raise TypeError("`spend` must be a function that stores a receipt's id, or one receipt serves many times.")
        self._issuer = _normalized_issuer(url)
        self._environment, self._spend = environment, spend
        self._keys = KeyCache((fetch_from or self._issuer).strip())

    def redeem(self, receipt: str | None, tool: str, args: Mapping[str, Any]) -> Receipt:
        """Returns only for a genuine, unexpired and unused receipt for exactly this call, and uses it up."""
        claims = self._verified_claims(receipt)
        for name, ours in (("iss", self._issuer), ("environment", self._environment), ("tool", tool)):
            if claims[name] != ours:
                what = "issuer" if name == "iss" else name
                raise _invalid(f"other_{what}", f"names the {what} {claims[name]!r}, not {ours!r}")
        try:
            is_same = claims["args_sha256"] == args_hash(args)
        except (TypeError, ValueError, RecursionError) as error:
            raise _invalid("other_arguments", f"cannot cover these arguments: {error}".rstrip(".")) from None
        if not is_same:
            raise _invalid("other_arguments", "is for other arguments")

        expires_at = datetime.fromtimestamp(claims["exp"], timezone.utc)
        named = {name: claims[name] for name in ("card", "attempt", "agent")}
        verified = Receipt(id=claims["jti"], approvers=tuple(claims["approvers"]), expires_at=expires_at, **named)
        is_first_use = self._spend(verified)
        # A cursor or a coroutine is truthy, whatever the store said.
        if not isinstance(is_first_use, bool):
            raise TypeError(f"`spend` must return True or False, not a {type(is_first_use).__name__}.")
        if not is_first_use:
            raise _invalid("used", "has been used. Another run needs a new card")
        return verified

    def _verified_claims(self, receipt: str | None) -> dict[str, Any]:
        if not isinstance(receipt, str) or not (receipt := receipt.strip()):
            raise _invalid("missing", "is missing. Send the one from the preflight")
        if len(receipt) > _MAX_LENGTH:
            raise _invalid("malformed", f"is longer than the limit of {_MAX_LENGTH} characters")
        try:
            header = jwt.get_unverified_header(receipt)
            if (header.get("alg"), header.get("typ")) != (ALGORITHM, _TYPE) or not isinstance(header.get("kid"), str):
                raise _invalid("malformed", "has the wrong type or algorithm, or names no key")
            if (key := self._keys.get(header["kid"])) is None:
                raise _invalid("unknown_key", "is signed by a key that Secondkey does not publish")
            # Not `iat`, or a clock that is a second behind the server's would refuse every fresh receipt.
            return jwt.decode(receipt, key, algorithms=[ALGORITHM], options={"require": _CLAIMS, "verify_iat": False})
        except jwt.ExpiredSignatureError:
            raise _invalid("expired", "has expired") from None
        except jwt.InvalidSignatureError:
            raise _invalid("bad_signature", "has a wrong signature") from None
        except (jwt.PyJWTError, ValueError, RecursionError):
            raise _invalid("malformed", "is not a receipt of Secondkey") from None


def _normalized_issuer(url: str) -> str:
    url = url.strip().lower().rstrip("/").removesuffix("/api/v1")
    return url.removesuffix(":443" if url.startswith("https:") else ":80")


def _invalid(code: str, what: str) -> InvalidReceipt:
    return InvalidReceipt(f"The receipt {what}.", code=code)
