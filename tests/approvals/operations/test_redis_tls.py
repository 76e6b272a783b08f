"""Each of Secondkey's three clients of Redis checks the server before it sends the password."""

import asyncio
import contextlib

import kombu
import pytest
import redis
import redis.asyncio
from django.core.exceptions import ImproperlyConfigured

from approvals.config import environment
from tests.support.nginx import loopback_certificate
from tests.support.process import Process, accepts_connections, free_port
from tests.support.programs import require_program


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its port, and its self-signed certificate for 127.0.0.1."""
    directory, port = tmp_path_factory.mktemp("redis"), free_port()
    certificate, key = loopback_certificate(directory)
    argv = [require_program("redis-server", "valkey-server"), "--bind", "127.0.0.1", "--port", 0, "--tls-port", port]
    argv += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no", "--requirepass", "pw"]
    process = Process(argv, directory / "redis.log", cwd=directory)
    try:
        process.wait_for(lambda: accepts_connections(port), "Redis to listen")
        yield port, certificate
    finally:
        process.kill()


@pytest.fixture
def as_read(monkeypatch):
    def read(url):
        monkeypatch.setenv("SECONDKEY_REDIS_URL", url)
        return environment.read().redis_url

    return read


def as_celery(url):
    with kombu.Connection(url) as connection:
        return connection.ensure_connection(max_retries=0).channel().client.ping()


def as_publisher(url):
    with redis.Redis.from_url(url) as client:
        return client.ping()


def as_subscriber(url):
    async def ping():
        async with contextlib.aclosing(redis.asyncio.Redis.from_url(url)) as client:
            return await client.ping()

    return asyncio.run(ping())


@pytest.mark.parametrize("ping", [as_celery, as_publisher, as_subscriber])
def test_the_certificate_and_the_host_name_are_checked(tls_redis, as_read, ping):
    port, certificate = tls_redis

    assert ping(as_read(f"rediss://:pw@127.0.0.1:{port}/0?ssl_ca_certs={certificate}&ssl_cert_reqs=CERT_REQUIRED"))
    with pytest.raises(Exception, match=r"self.signed certificate"):
        ping(as_read(f"rediss://:pw@127.0.0.1:{port}/0"))
    with pytest.raises(Exception, match="Hostname mismatch"):
        ping(as_read(f"rediss://:pw@localhost:{port}/0?ssl_ca_certs={certificate}"))


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("rediss://a.test?ssl_cert_reqs=none", "ssl_ca_certs=/path"),
        ("rediss://a.test?ssl_cert_reqs=CERT_OPTIONAL", "could pose as Redis"),
        ("rediss://a.test?ssl_check_hostname=False", "sets ssl_check_hostname"),
        ("redis://a.test?ssl_ca_certs=/ca.pem", "must begin with rediss://"),
    ],
)
def test_an_address_that_would_skip_a_check_is_refused(as_read, url, words):
    with pytest.raises(ImproperlyConfigured, match=words):
        as_read(url)
