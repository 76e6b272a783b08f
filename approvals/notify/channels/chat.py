"""Sends notices through Apprise. It is imported on first use, since its plugins take a second and 30 MiB to load."""

import logging
import re
import threading
from contextvars import ContextVar
from typing import Any

from django.utils.translation import gettext as _, gettext_noop

from approvals.display.wording.notices import Notice, as_markdown, as_text
from approvals.notify.channels import notices
from approvals.notify.channels.base import TIMEOUT, NotSent
from approvals.notify.channels.chat_targets import Targets

# These services act on the machine that they run on, or drive a device, or cannot work without its files.
_LOCAL = {"blink1", "cups", "cupss", "dbus", "fcm", "gio", "glib", "gnome", "ipp", "ipps", "kde", "macosx", "qt"}
_LOCAL |= {"rsyslog", "syslog", "vapid", "windows"}
# These look for keys on the disk, and write some there.
_MAIL = {"mailto", "mailtos", "deltachat", "deltachats"}
_NAMES_A_FILE = re.compile(r"template|attach|pgp.*|.*file|.*cert.*|(pub|prv|private|public)_?key")
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")

_loading = threading.Lock()
_statuses: ContextVar[list[str]] = ContextVar("statuses")


class Unusable(NotSent):
    """The address cannot be used. The text says why, and repeats nothing of the address."""


class _StatusReader(logging.Handler):
    """Picks HTTP statuses out of Apprise's log, where alone it explains a failure. The rest quotes addresses."""

    def emit(self, record: logging.LogRecord) -> None:
        _statuses.get([]).extend(_STATUS.findall(record.getMessage()))


logging.getLogger("apprise").addHandler(_StatusReader())


def service_of(address: str) -> str:
    """Returns the name of the address's service, such as Slack. Raises `Unusable`, and sends nothing."""
    return str(_plugin(address).service_name)


def send(address: str, notice: Notice, targets: Targets) -> str:
    plugin, statuses = _plugin(address), list[str]()
    _statuses.set(statuses)
    targets.watch(plugin)
    # Apprise would escape plain text for such a service, and so break the link.
    form = "markdown" if plugin.resolve_format("text") == "markdown" else "text"
    body = as_markdown(notice) if form == "markdown" else as_text(notice)
    if plugin.notify(title=notice.subject, body=body, body_format=form):
        return gettext_noop("The service took it.")
    if statuses:
        raise NotSent(f"HTTP {statuses[-1]}")
    raise NotSent(gettext_noop("The service was not reached, did not answer in time, or refused the message."))


def _plugin(address: str) -> Any:
    with _loading:
        from apprise import Apprise, AppriseAsset
        from apprise.plugins import url_to_dict

        try:
            parsed = url_to_dict(address)  # type: ignore[no-untyped-call]
        except Exception:
            parsed = None
    _check(address.partition(":")[0].lower(), parsed)
    half = TIMEOUT.total_seconds() / 2
    asset = AppriseAsset(app_id="Secondkey", app_desc="Secondkey", app_url="", image_url_mask="", image_url_logo="")
    plugin = Apprise.instantiate(parsed | {"cto": half, "rto": half, "redirect": False, "emojis": False}, asset)
    if plugin is None:
        raise Unusable(_("Apprise cannot use this address. A part is missing or wrong, or it needs another package."))
    return plugin


def _check(typed_scheme: str, parsed: dict[str, Any] | None) -> None:
    """Refuses an address that is not allowed. It runs before a plugin is built, since that may already read a file."""
    schemes = {typed_scheme, parsed["schema"] if parsed else ""}
    if schemes & _LOCAL:
        text = _("This service acts on the server itself, or needs its files or devices, so it is not allowed.")
        raise Unusable(text)
    if schemes & _MAIL:
        raise Unusable(_("For email, give just the address, such as team@example.com."))
    if not parsed:
        raise Unusable(_("Apprise does not know this address. It looks like slack://…, tgram://… or ntfys://…"))
    if any(_NAMES_A_FILE.fullmatch(name.strip().lower()) for name in parsed.get("qsd") or ()):
        raise Unusable(_("Parameters that name a file, such as a template, an attachment or a key, are not allowed."))


CHANNEL = notices.channel(send)
