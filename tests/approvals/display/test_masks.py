import pytest

from approvals.display.values import masks
from approvals.display.values.json_html import value_html
from approvals.display.values.previews import preview
from tests.approvals.display.reader import parse
from tests.support.specimens import COMMIT


def hidden(value):
    return [each.text for each in parse(value_html(value)).find("revealed")]


@pytest.mark.parametrize(
    "args",
    [
        {"password": "hunter2"},
        {"headers": {"X-Api-Key": "hunter2"}},
        {"headers": {"Authorization": "Bearer hunter2"}},
        {"command": "curl -H 'Authorization: Bearer hunter2' shop.example"},
        {"command": "DB_PASSWORD=hunter2 ./migrate"},
        {"command": "curl -u ada:hunter2 shop.example"},
        {"command": "deploy --token hunter2"},
        {"argv": ["deploy", "--token", "hunter2"]},
        {"url": "postgres://ada:hunter2@db.example/shop"},
        {"sql": "ALTER ROLE shop PASSWORD 'hunter2'"},
        {"body": '{"secret": "hunter2"}'},
        {"old": "a\n", "new": "token: hunter2\n"},
        {"password": "hunter2", "rows": list(range(9_000))},
    ],
)
def test_a_secret_is_masked_and_nothing_else(args):
    assert hidden(args) == ["hunter2"]


def test_an_issued_token_is_masked_wherever_it_stands():
    assert hidden({"note": "use sk-invented-0123456789ab today"}) == ["sk-invented-0123456789ab"]


def test_the_lines_of_a_private_key_are_masked():
    lines = ["aB3/" * 16, "Zz9+" * 16, "aB3="]
    assert hidden("\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----"])) == lines


@pytest.mark.parametrize("tail", [";rm x", " rm x", "\nrm x", "|sh", "&&id", "$(id)", "`id`", ">x", "'--", "\u202e"])
def test_a_mask_stops_before_anything_that_could_act(tail):
    assert hidden({"password": "hunter2" + tail}) == hidden({"command": "TOKEN=hunter2" + tail}) == ["hunter2"]


@pytest.mark.parametrize(
    "args",
    [
        {"commit": COMMIT},
        {"id": "123e4567-e89b-12d3-a456-426614174000"},
        {"max_tokens": "4096", "secret_name": "production"},
        {"command": "rm -rf --token /srv/shop"},
        {"command": "rm -rf token=abcd/../../srv"},
        {"command": "TOKEN= reboot"},
        {"command": "TOKEN=$HOME make"},
        {"content": "token = read_token()\npassword=getpass()"},
        {"token": "a" * (masks.LONGEST + 1)},
    ],
)
def test_what_a_reviewer_must_see_is_not_masked(args):
    assert hidden(args) == []


def test_the_queue_shows_a_commit_hash():
    assert COMMIT in preview({"commit": COMMIT})
