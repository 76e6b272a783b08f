"""Mail from a real server, set up only by its variables."""

import ssl

import pytest
from aiosmtpd.smtp import AuthResult

from tests.support.callers import PASSWORD
from tests.support.cards import plain_card
from tests.support.mail_server import MailServer
from tests.support.nginx import loopback_certificate
from tests.support.process import wait_until


def check_login(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password) == (b"me@example.com", b"pa/ss"), handled=False)


@pytest.mark.faults
@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_mail_outlasts_an_outage_and_a_restart_and_arrives_encrypted(make_server, tmp_path, scheme):
    certificate, key = loopback_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    starting = {"tls_context": tls, "require_starttls": True, "auth_required": True}
    options = {"ssl_context": tls, "auth_require_tls": False} if scheme == "smtps" else starting
    smtp = MailServer(authenticator=check_login, **options)
    (tmp_path / "url").write_text(f"{scheme}://me%40example.com:pa%2Fss@127.0.0.1:{smtp.port}\n")
    (tmp_path / "url").chmod(0o600)
    given = {"SECONDKEY_SMTP_URL": "", "SECONDKEY_SMTP_URL_FILE": str(tmp_path / "url")}
    server = make_server(**smtp.settings | given, SSL_CERT_FILE=str(certificate), SECONDKEY_LOG_LEVEL="DEBUG")
    server.command(
        "user", "add", "ada", "--group=reviewers", "--email=ada@example.com", "--password-stdin", stdin=PASSWORD
    )
    card = server.start().agent().submit(plain_card())

    wait_until(lambda: server.query("SELECT 1 FROM approvals_delivery WHERE attempts > 0"), "a failed attempt")
    server.stop()
    with smtp:
        server.start()
        wait_until(lambda: server.query("SELECT 1 FROM approvals_delivery WHERE status = 'sent'"), "the mail")
    assert f"{server.url}/cards/{card['id']}" in smtp.to("ada")[0].get_content()
    assert "pa/ss" not in server.output
    assert "pa%2Fss" not in server.output
