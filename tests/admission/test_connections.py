"""What an admin types for a connection."""

import pytest

from admission.admin.changes import AddConnection, Headers
from admission.admin.connections import clean_name, clean_test_path, clean_url, parse_headers
from admission.base.errors import Invalid


@pytest.mark.parametrize(
    "typed",
    [
        "Authorization: Bearer a:b\nX-Shop: 1",
        "\ufeffAuthorization: Bearer a:b\r\nX-Shop: 1\r\n",
        "\n \n  Authorization :\u00a0Bearer a:b \t\r\rX-Shop:1\u200b\n\n",
    ],
)
def test_headers_are_read_as_people_paste_them(typed):
    assert parse_headers(typed) == Headers(names=("Authorization", "X-Shop"), values=("Bearer a:b", "1"))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("hush", "Line 1 is no header"),
        ("Bearer hush: x", "Line 1 is no header"),
        ("A: Bearer\n hush", "Line 2 is no header"),
        ("hush:", "Line 1 is no header"),
        *((f"A: hush{each}B: 1", "cannot carry") for each in "\0\x0b\x7f\x85\u2028é"),
        *((f"{each}: hush", "cannot be set") for each in ("Host", "content-length", "Transfer-Encoding")),
        ("A: hush\na: hush", "Line 2 repeats"),
        ("".join(f"H{number}: hush\n" for number in range(21)), "at most 20"),
        pytest.param("A: " + "hush" * 4000, "16,000", id="long"),
    ],
)
def test_a_header_that_would_break_the_request_is_refused_and_not_quoted(typed, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        parse_headers(typed)
    assert "hush" not in str(refusal.value)


def test_a_change_shows_no_secret():
    change = AddConnection(connection="a", url="b", environments=(), headers=parse_headers("A: hush"))
    assert "hush" not in f"{change} {change!r} {change.model_dump_json()}"


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" HTTPS://Shop.Example:443/ \n", "https://shop.example"),
        ("http://[::1]:8080/Api/v1/", "http://[::1]:8080/Api/v1"),
        ("https://bücher.example/bücher/a%20b", "https://xn--bcher-kva.example/b%C3%BCcher/a%20b"),
    ],
)
def test_an_address_has_one_spelling(typed, url):
    assert clean_url(typed) == clean_url(url) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *(
            (each, "whole address")
            for each in ("", "a.test", "ftp://a.test", "https://", "https://[::1", "https://a..b")
        ),
        *((f"https://a.test{each}", "whole address") for each in (":0", ":99999", "/a b", "/\nx", "\\b", "/%", "/{a}")),
        ("https://ada:hush@a.test", "password"),
        *((f"https://a.test/{each}", "nothing from") for each in ("?key=hush", "?", "#hush")),
        *((f"https://a.test/{each}", "segment") for each in ("a/../b", "%2e%2E", "/a")),
    ],
)
def test_any_other_address_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        clean_url(typed)
    assert "hush" not in str(refusal.value)


def test_a_name_is_plain_and_unique_in_any_case():
    assert clean_name(" shop-eu.2 ", ["shop"]) == "shop-eu.2"
    for typed in ("", "a b", "-a", "a" * 65, "SHOP"):
        with pytest.raises(Invalid):
            clean_name(typed, ["shop"])


def test_a_test_s_path_stays_below_the_address():
    assert [clean_test_path(each) for each in (" ", "orders/7 ", "/a b?c=é")] == ["", "/orders/7", "/a%20b?c=%C3%A9"]
    for typed in ("/../admin", "/%2e%2e/admin", "//a.test", "https://a.test/", "/orders/{args.order}", "/\ud800"):
        with pytest.raises(Invalid, match="below the address"):
            clean_test_path(typed)
