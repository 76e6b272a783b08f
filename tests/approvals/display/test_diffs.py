from approvals.display.values import diffs
from approvals.display.values.highlighting import Highlighter
from approvals.display.wording import matrix_diff
from tests.system.fuzz.large import scattered


def test_a_long_text_with_many_changes_shows_only_those():
    old, new = scattered(4000)
    assert "200 removed, 200 added" in diffs.text_diff(old, new)
    signs = [line.sign for line in matrix_diff.between(old, new)]
    assert (signs.count("-"), signs.count("+"), signs.count("")) == (200, 200, 199)


def test_a_matrix_s_changes_have_two_lines_around_them():
    shown = matrix_diff.between("\n".join("abcdefghijklm"), "\n".join("abcDefghiJklm"))
    assert "|".join(line.sign + line.text for line in shown) == " b| c|-d|+D| e| f|| h| i|-j|+J| k| l"
    assert matrix_diff.between("a\n", "a\n") == []


def test_colours_keep_their_places_after_a_long_word():
    text = f"echo {'a' * 500} # note\n"
    assert Highlighter().styles(text, "shell")[-1] == (text.index("#"), len(text), "remark")
