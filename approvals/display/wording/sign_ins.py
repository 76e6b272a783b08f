"""Names login methods and browsers, and groups the digits of codes."""

from collections.abc import Iterable

from django.utils.translation import gettext as _, gettext_lazy

_METHODS = {
    "password": gettext_lazy("password"),
    "link": gettext_lazy("one-time link"),
    "code": gettext_lazy("code"),
    "totp": gettext_lazy("authenticator app"),
    "recovery_codes": gettext_lazy("recovery code"),
    "webauthn": gettext_lazy("passkey"),
    "provider": gettext_lazy("single sign-on"),
}
# In this order, since each also names those that it descends from.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox", "Chrome": "Chrome", "CriOS": "Chrome"}
_BROWSERS |= {"Safari": "Safari"}
_SYSTEMS = {"Android": "Android", "iPhone": "iOS", "iPad": "iOS", "Windows": "Windows", "Mac OS": "macOS"}
_SYSTEMS |= {"CrOS": "ChromeOS", "Linux": "Linux"}


def methods(names: Iterable[str]) -> list[str]:
    return [str(_METHODS.get(each, each)) for each in names]


def browser(user_agent: str) -> str:
    """Names the browser and its system. The result is untrusted plain text."""
    name, system = (
        next((shown for token, shown in known.items() if token in user_agent), None) for known in (_BROWSERS, _SYSTEMS)
    )
    if name and system:
        return _("%(browser)s on %(system)s") % {"browser": name, "system": system}
    return user_agent[:80] or _("Unknown browser")


def in_fours(text: str, separator: str) -> str:
    return separator.join(text[start : start + 4] for start in range(0, len(text), 4))
