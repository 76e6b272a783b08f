"""One admin's change survives another's page, import and file."""

import pytest
from django.core.management import CommandError

from approvals.core import policy
from tests.approvals.web.editor.using import (
    LARGE,
    REVIEW,
    RULE,
    YAML,
    command,
    draft,
    publish,
    publish_draft,
    save,
    send,
)
from tests.approvals.web.reading import visit
from tests.support.shop import MATRIX

FREEZE = "Version 3 (sam) added the rule freeze."


def freeze(admin):
    save(visit(admin, RULE), name="freeze", route="block", tools="orders.note")
    publish_draft(admin)


def rules():
    return {rule.name: rule for rule in policy.in_force().matrix.rules}


def test_a_yaml_view_is_saved_on_the_version_that_it_showed(root, sam):
    opened = visit(root, YAML)
    freeze(sam)
    assert send(opened, source=MATRIX.replace("count: 2", "count: 3")).status == 200
    behind = visit(root, REVIEW)
    assert "Combine both" in behind
    publish(send(behind, way="merge"))
    assert (rules()["large-refunds"].count, "freeze" in rules()) == (3, True)


def test_a_form_is_saved_on_the_version_that_it_showed(root, sam):
    opened = visit(root, LARGE)
    save(visit(sam, LARGE), count="3")
    publish_draft(sam)
    assert send(send(opened, more="steps"), note="Mine").status == 200
    publish(send(visit(root, REVIEW), way="merge"))
    assert (rules()["large-refunds"].count, rules()["large-refunds"].note) == (3, "Mine")


def test_a_conflict_is_shown_and_either_side_can_be_kept(root, sam):
    save(visit(root, LARGE), count="4", note="Mine")
    save(visit(sam, LARGE), count="3")
    publish_draft(sam)
    behind = visit(root, REVIEW)
    assert "rules / large-refunds / count Mine 4 Theirs 3" in behind["conflicts"]
    save(behind, way="merge", conflict_0="theirs")
    assert ("count: 3" in draft(root), "note: Mine" in draft(root)) == (True, True)


def test_an_older_export_and_a_restore_name_what_they_would_undo(root, sam):
    freeze(sam)
    imported = send(visit(root, YAML), files={"file": ("matrix.yaml", MATRIX.replace("4h", "5h").encode())})
    for page in (imported, visit(root, REVIEW), visit(root, "/matrix/versions/2/restore")):
        assert [each.text for each in page.root.part("undone") if each.tag == "li"] == [FREEZE]


def test_a_new_value_or_part_undoes_nothing(root, sam):
    freeze(sam)
    save(visit(root, LARGE), count="3")
    save(visit(root, RULE), name="mine")
    assert visit(root, REVIEW).root.part("undone") is None


def test_a_file_that_lacks_a_change_from_the_editor_needs_force(sam):
    freeze(sam)
    from_git = MATRIX.replace("4h", "5h")
    assert FREEZE in command("check", from_git)
    with pytest.raises(CommandError, match="--force") as refusal:
        command("apply", from_git)
    assert (FREEZE in str(refusal.value), "freeze" in rules()) == (True, True)
    assert FREEZE in command("apply", from_git, "--force")
    assert "freeze" not in rules()


@pytest.mark.parametrize(
    ("path", "typed", "words"),
    [
        (LARGE, {"count": "3"}, "changed count in the rule large-refunds"),
        (LARGE, {"tools": "orders.refund, orders.note"}, "changed tools in the rule large-refunds"),
        (f"{RULE}?name=harmless", {"delete": ""}, "removed the rule harmless"),
        ("/matrix/draft/environment?name=test", {"effects": "read_only"}, "changed effects in the environment test"),
        ("/matrix/draft/defaults", {"count": "2"}, "changed count in the defaults"),
    ],
)
def test_each_kind_of_change_from_the_editor_is_guarded(sam, path, typed, words):
    save(visit(sam, path), **typed)
    publish_draft(sam)
    with pytest.raises(CommandError, match=words):
        command("apply", MATRIX)


@pytest.mark.parametrize("later", ["4h", "5h"])
def test_a_file_may_drop_what_an_applied_file_has_had(sam, later):
    freeze(sam)
    command("apply", command("export").replace("4h", later))
    assert FREEZE in command("apply", MATRIX)
    assert "freeze" not in rules()
