"""A hook starts quickly because it leaves slow modules out, and still speaks https."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import secondkey_client
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.client.scripted import TOKEN, admit
from tests.support.coding_hosts import CodingHost

SLOW_MODULES = {"_ssl", "argparse", "asyncio", "dataclasses", "decimal", "hashlib", "logging", "subprocess", "uuid"}


@pytest.fixture
def host(scripted, tmp_path):
    scripted.script(submit=admit(http_status=201))
    return CodingHost("claude", tmp_path, scripted.url, TOKEN)


def write_certificate(path, address):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)


def test_an_automatic_read_takes_one_request_and_no_slow_module(host, scripted):
    host.env["PYTHONPROFILEIMPORTTIME"] = "1"
    result = host.feed(host.event("PreToolUse", tool_name="Read", tool_input={"file_path": "app.py"}), "--wait", "0")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.stdout, scripted.calls) == ("{}\n", ["submit"])
    assert "json" in imported
    assert not imported & SLOW_MODULES


@pytest.mark.parametrize(("address", "trusted"), [("127.0.0.1", True), ("127.0.0.1", False), ("127.0.0.2", True)])
def test_https_needs_a_trusted_certificate_for_the_servers_name(host, scripted, tmp_path, address, trusted):
    write_certificate(pem := tmp_path / "server.pem", address)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    def accept():
        connection, peer = scripted.socket.accept()
        return context.wrap_socket(connection, server_side=True), peer

    scripted.get_request = accept
    host.env |= {"SECONDKEY_URL": scripted.url.replace("http", "https")} | ({"SSL_CERT_FILE": pem} if trusted else {})
    verdict = host.before("Read", {"file_path": "app.py"})
    if trusted and address == "127.0.0.1":
        assert verdict.runs
    else:
        assert "SSLCertVerificationError" in verdict.denial
        assert scripted.requests == []


def test_each_public_name_is_found_on_first_use():
    assert [getattr(secondkey_client, name).__name__ for name in secondkey_client.__all__] == secondkey_client.__all__
    assert set(secondkey_client.__all__) <= set(dir(secondkey_client))
    assert not hasattr(secondkey_client, "logger")
