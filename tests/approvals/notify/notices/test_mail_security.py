"""Neither the login nor a notice leaves until TLS is up with the right server, and each refusal is named."""

import ssl

import pytest
from aiosmtpd.smtp import AuthResult

from approvals.display.wording.notices import Notice, Paragraph
from approvals.notify.channels import mail
from approvals.notify.channels.base import NotSent
from tests.support.mail_server import SENDER, MailServer
from tests.support.nginx import loopback_certificate


@pytest.fixture
def smtp(settings, tmp_path, monkeypatch):
    """Demands STARTTLS and a login. `logins` tells of each attempt whether it was encrypted."""
    certificate, key = loopback_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def check_login(_server, session, _envelope, _mechanism, login):
        server.logins.append(session.ssl is not None)
        return AuthResult(success=(login.login, login.password) == (b"me", b"secret"), handled=False)

    server = MailServer(authenticator=check_login, tls_context=tls, require_starttls=True, auth_required=True)
    server.logins = []
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    settings.EMAIL_BACKEND, settings.DEFAULT_FROM_EMAIL = "django.core.mail.backends.smtp.EmailBackend", SENDER
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", server.port, True
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "me", "secret"
    with server:
        yield server


def send():
    return mail.send("ada@example.com", Notice("新卡片", [Paragraph(["Grüße"])]))


def refusal():
    with pytest.raises(NotSent) as refused:
        send()
    return str(refused.value)


def test_a_notice_arrives_whole_after_starttls_and_a_login(smtp):
    assert send() == "The mail server took it."
    [message] = smtp.to("ada")
    assert (smtp.logins, message["Subject"]) == ([True], "[Secondkey] 新卡片")
    assert "Grüße" in message.get_content()


@pytest.mark.parametrize(
    ("password", "cause"),
    [("wrong", "refused the user name or password"), ("sécret", "only ASCII"), ("", "wants a login first")],
)
def test_a_faulty_login_is_named(smtp, settings, password, cause):
    settings.EMAIL_HOST_PASSWORD = password
    assert (cause in refusal(), smtp.messages) == (True, [])


def test_a_certificate_that_is_not_trusted_gets_no_login(smtp, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert ("certificate" in refusal(), smtp.logins, smtp.messages) == (True, [], [])


def test_nor_does_one_for_another_name(smtp, settings):
    settings.EMAIL_HOST = "127.1"  # The same server, under a name that its certificate lacks.
    assert ("certificate" in refusal(), smtp.logins, smtp.messages) == (True, [], [])


def test_nothing_is_sent_in_the_clear_to_a_server_that_offers_no_starttls(smtp, settings):
    with MailServer() as plain:
        settings.EMAIL_PORT = plain.port
        assert ("does not offer the encryption" in refusal(), plain.messages) == (True, [])
