import pytest

from approvals.display.values.highlighting import MOST_CHARACTERS
from approvals.display.values.json_html import line_count, passage, value_html
from tests.approvals.display.reader import parse
from tests.support.specimens import MIGRATION, PATCH, SCRIPT, specimens


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("script", "shell"),
        ("argv", "argv"),
        ("edit", "diff"),
        ("patch", "patch"),
        ("file", "yaml"),
        ("migration", "sql"),
        ("email", "letter"),
        ("right_to_left", "letter"),
        ("targets", "columns"),
    ],
)
def test_each_kind_of_value_has_its_form(name, form):
    assert parse(value_html(specimens()[name]["action"]["args"])).find(form)


@pytest.mark.parametrize(("text", "part"), [(SCRIPT, "keyword"), (MIGRATION, "keyword"), (PATCH, "added")])
def test_evidence_gets_its_form_without_a_key(text, part):
    assert parse(passage(text)).find(part)


def test_short_arguments_come_before_long_ones():
    html = value_html({"command": SCRIPT, "force": True})
    assert html.index("force") < html.index("command")


def test_recipients_come_first_in_a_message():
    html = value_html({"body": "Hello", "subject": "Hi", "bcc": "b", "to": "a"})
    assert [row.elements[0].text for row in parse(html).elements[0].elements] == ["to", "bcc", "subject", "body"]


def test_colours_stop_at_their_limit_and_the_text_does_not():
    shown = parse(value_html({"command": "echo " + "x" * MOST_CHARACTERS + "; echo END"}))
    assert len(shown.find("keyword")) == 1
    assert shown.text.endswith("; echo END")


def test_a_fold_counts_the_lines_of_json():
    assert line_count({"a": [1, 2], "b": {}}) == 7
