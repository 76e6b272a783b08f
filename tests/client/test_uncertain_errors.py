"""What is reported for the errors that real libraries raise, against servers that really fail."""

import asyncio
import contextlib
import smtplib
import sqlite3
import subprocess
import urllib.request

import httpx
import psycopg
import pytest
import redis
import requests
from django.db import OperationalError

from tests.client.scripted import ScriptedServer, drop, reply
from tests.support.process import free_port


def with_requests(url):
    with requests.Session() as session:
        session.trust_env = False
        response = session.post(url, json={})
    response.raise_for_status()
    return response.json()


def with_httpx(url):
    httpx.post(url, json={}, trust_env=False, verify=False).raise_for_status()


def with_async_httpx(url):
    async def post():
        async with httpx.AsyncClient(trust_env=False, verify=False) as client:
            (await client.post(url, json={})).raise_for_status()

    asyncio.run(post())


def with_urllib(url):
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, b"{}")


every_library = pytest.mark.parametrize("post", [with_requests, with_httpx, with_async_httpx, with_urllib])


@pytest.fixture
def reported(scripted, sk):
    def result_of(work, *args):
        with contextlib.suppress(Exception), sk.action("payments.refund"):
            work(*args)
        return scripted.bodies("outcome")[-1]["result"]

    return result_of


@pytest.fixture
def service():
    """Gives the address of a service that answers as told."""
    with ScriptedServer() as server:

        def answering(answer):
            server.script(outcome=answer)
            return f"{server.url}/api/v1/cards/c1/outcome"

        yield answering


def throw(error):
    raise error


@every_library
def test_a_server_error_is_unknown_and_a_refusal_is_failed(reported, service, post):
    expected = dict.fromkeys((500, 502, 503, 504, 524), "unknown") | dict.fromkeys((400, 404, 429, 501), "failed")
    assert {status: reported(post, service(reply("", status))) for status in expected} == expected


@every_library
def test_a_lost_connection_is_unknown_and_one_never_made_is_failed(reported, service, post):
    assert reported(post, service(drop)) == "unknown"
    assert reported(post, f"http://127.0.0.1:{free_port()}") == "failed"


def test_an_answer_that_cannot_be_read_is_unknown(reported, service):
    assert reported(with_requests, service(reply("<html>"))) == "unknown"
    assert reported(with_requests, service(reply("{}", Content_Encoding="gzip"))) == "unknown"


@pytest.mark.parametrize(
    ("statement", "result"),
    [
        ("SELECT pg_terminate_backend(pg_backend_pid())", "unknown"),
        ("SELECT 1 / 0", "failed"),
        ("DO $$ BEGIN RAISE deadlock_detected; END $$", "failed"),
    ],
)
def test_postgresql_is_unknown_unless_it_said_that_it_rolled_back(reported, postgres, statement, result):
    assert reported(postgres.execute, statement) == result


def test_sqlite_has_no_connection_to_lose_even_under_django(reported):
    def wrapped():
        try:
            sqlite3.connect(":memory:").execute("SELECT * FROM absent")
        except sqlite3.OperationalError as error:
            raise OperationalError from error

    assert reported(wrapped) == "failed"


def sdk_error(**attributes):
    return type("ApiError", (Exception,), attributes)()


@pytest.mark.parametrize(
    ("error", "result"),
    [
        (psycopg.OperationalError("server closed the connection unexpectedly"), "unknown"),
        (redis.ConnectionError("Connection closed by server."), "unknown"),
        (httpx.ReadError(""), "unknown"),
        (smtplib.SMTPDataError(554, b"Refused"), "failed"),
        (subprocess.CalledProcessError(-9, "git push"), "unknown"),
        (subprocess.CalledProcessError(1, "git push"), "failed"),
        (sdk_error(http_status=502), "unknown"),
        (sdk_error(response={"ResponseMetadata": {"HTTPStatusCode": 503}}), "unknown"),
        (sdk_error(status="declined", code=["500"], response=property(lambda self: 1 / 0)), "failed"),
    ],
)
def test_other_libraries_errors_are_known_by_name_and_status(reported, error, result):
    assert reported(throw, error) == result
