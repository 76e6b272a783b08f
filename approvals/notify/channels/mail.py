"""Sends notices by email, in plain text."""

import smtplib
import ssl
from email.utils import make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.utils.translation import gettext_noop

from approvals.display.wording.notices import Notice, as_text
from approvals.notify.channels import notices
from approvals.notify.channels.base import TIMEOUT, NotSent


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def send(address: str, notice: Notice) -> str:
    headers = {
        # This stops out-of-office replies.
        "Auto-Submitted": "auto-generated",
        "Message-ID": make_msgid(domain=parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]),
    }
    connection = get_connection(timeout=TIMEOUT.total_seconds())
    body = f"{notice.subject}\n\n{as_text(notice)}\n"
    try:
        EmailMessage(f"[Secondkey] {notice.subject}", body, to=[address], headers=headers, connection=connection).send()
    except OSError as error:
        raise NotSent(_cause(error)) from None
    except UnicodeEncodeError:
        if (settings.EMAIL_HOST_USER + settings.EMAIL_HOST_PASSWORD).isascii():
            raise
        raise NotSent(gettext_noop("The user name and password in SECONDKEY_SMTP_URL may hold only ASCII.")) from None
    return gettext_noop("The mail server took it.")


def _cause(error: OSError) -> str:
    """Describes the failure without the server's own words, which may repeat the address or the login."""
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return gettext_noop("The mail server refused the user name or password.")
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return gettext_noop("The mail server refused the recipient.")
    if isinstance(error, smtplib.SMTPSenderRefused):
        return gettext_noop("The mail server refused the sender, or wants a login first.")
    if isinstance(error, smtplib.SMTPResponseException):
        return f"SMTP {error.smtp_code}"
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return gettext_noop("The mail server does not offer the encryption or login that SECONDKEY_SMTP_URL asks for.")
    if isinstance(error, ssl.SSLError):
        return gettext_noop("TLS failed. Check the mail server's certificate, and the scheme of SECONDKEY_SMTP_URL.")
    return gettext_noop("The mail server was not reached, or did not answer in time.")


CHANNEL = notices.channel(lambda address, notice, _targets: send(address, notice), is_set_up)
