from decimal import Decimal

import pytest

from approvals.display.values.previews import MASK, preview


def test_a_preview_names_the_arguments():
    args = {"amount": Decimal("1240.5"), "currency": "EUR", "argv": ["make", "test"]}
    assert preview(args) == "amount 1240.5 · currency EUR · argv make test"


def test_a_line_break_stays_visible():
    assert preview({"command": "rm -rf build\r\n  echo  done"}) == "command rm -rf build ↵ echo done"


def test_what_is_left_out_is_counted():
    assert preview({f"argument_{number}": "x" * 50 for number in range(9)}).endswith("· 7 more")


@pytest.mark.parametrize(
    "args",
    [
        {"password": "hunter2"},
        {"API_KEY": "hunter2"},
        {"headers": {"X-Custom": "hunter2"}},
        {"command": "curl -H 'Authorization: Bearer hunter2'"},
        {"command": "DB_PASSWORD=hunter2 ./migrate"},
        {"command": "curl -u ada:hunter2 example.test"},
        {"argv": ["deploy", "--token", "hunter2"]},
        {"url": "postgres://ada:hunter2@db.example/shop"},
        {"body": '{"secret": "a hunter2"}'},
        {"value": "sk-live-hunter2abcdef"},
        {"value": "x " * 30 + "hunter2aB3dE5fG7hJ9kL1mN3pQ5"},
    ],
)
def test_what_looks_secret_is_left_out(args):
    assert "hunter2" not in preview(args)


def test_an_ordinary_address_is_not_masked():
    assert MASK not in preview({"url": "https://shop.example:8443/orders/1042"})


def test_a_text_that_spells_another_type_keeps_its_quotes():
    assert preview({"a": "1", "b": 1, "c": "true", "d": True, "e": ""}) == 'a "1" · b 1 · c "true" · d true · e ""'
    assert preview({"a": "1e3", "b": "+1", "c": "TRUE", "d": "1.2.3"}) == 'a "1e3" · b "+1" · c "TRUE" · d 1.2.3'
