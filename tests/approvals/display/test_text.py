import pytest
from hypothesis import given, strategies as st

from approvals.display.values.scan import scan
from approvals.display.values.text import exact, prose, spelled_out, verbatim

each_form = pytest.mark.parametrize("show", [prose, exact, verbatim])


@each_form
@pytest.mark.parametrize(
    "code",
    [0x00, 0x08, 0x0D, 0x1B, 0x7F, 0x85, 0xA0, 0xAD, 0x34F, 0x61C, 0x2003, 0x200B, 0x200C, 0x200D, 0x200F, 0x2028,
     0x202E, 0x2066, 0x2800, 0x3000, 0x3164, 0xE000, 0xFE0F, 0xFEFF, 0xE0041, 0xE0100],
)  # fmt: skip
def test_a_hidden_character_is_replaced_by_its_name(show, code):
    html = show(f"a{chr(code)}b")
    assert f">U+{code:04X}</mark>" in html
    assert chr(code) not in html


@each_form
@pytest.mark.parametrize(
    "text",
    [
        "请退款给客户。\u3000谢谢",
        "运行make测试",
        "مرحبا بالعالم، ١٢٣",
        "می\u200cخواهم",  # noqa: RUF001
        "שָׁלוֹם",
        "क्\u200dष नमस्ते",
        "Crème brûlée, Việt Nam, e\u0301",
        "Привет, world",
        "5 μs at 3 kΩ",
        "❤\ufe0f 👍🏽 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 1\ufe0f\u20e3 🇫🇷",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "one\r\ntwo\n\n\n        three\tfour",
    ],
)
def test_ordinary_writing_raises_no_alarm(show, text):
    assert "<mark" not in show(text)


@pytest.mark.parametrize("text", ["😀\ufe0f\ufe0f", "😀\ufe01", "🏴\U000e0072\U000e006d\U000e007f", "a" + "\u0301" * 9])
def test_data_smuggled_behind_a_visible_character_is_marked(text):
    assert "hidden-character" in exact(text)


def test_a_run_of_one_hidden_character_is_counted():
    assert "U+200B \N{MULTIPLICATION SIGN}3</mark>" in exact("\u200b" * 3)


def test_the_odd_letter_in_a_word_of_mixed_scripts_is_named():
    html = exact("p\u0430ypal.example")
    assert html.count("<mark") == 1
    assert "U+0430" in html


@each_form
@pytest.mark.parametrize(
    ("blank", "label"),
    [
        ("\n" * 300, "300 line breaks"),
        ("\r\n" * 300, "300 line breaks"),
        (" " * 500, "500 spaces"),
        ("\t" * 20, "20 tabs"),
        (" \n" * 50, "50 line breaks, 50 spaces"),
    ],
)
def test_a_long_blank_run_is_counted_and_pushes_nothing_away(show, blank, label):
    html = show(f"ls{blank}rm -rf /")
    assert f">{label}</mark>" in html
    assert html.count("\n") <= 1
    assert "rm -rf /" in html


def test_indentation_after_a_blank_run_is_kept():
    assert exact("a" + "\n" * 9 + "    b").endswith("</mark>\n    b")


def test_tabs_and_both_kinds_of_line_end_can_be_told_apart():
    assert len({exact(f"a{between}b") for between in ("\n", "\r\n", "\t", "    ")}) == 4


def test_right_to_left_words_do_not_reorder_the_command_around_them():
    assert exact("mv שלום 1 עולם") == 'mv <bdi dir="rtl">שלום</bdi> 1 <bdi dir="rtl">עולם</bdi>'


@each_form
def test_markup_stays_text(show):
    assert "&lt;img src=x onerror=&quot;alert(1)&quot;&gt;" in show('<img src=x onerror="alert(1)">')


def test_a_title_spells_hidden_characters_out():
    assert spelled_out("report\u202etxt.hs") == "report[U+202E]txt.hs"


@given(st.text() | st.text(" \t\r\na\u0430\u200b\u200d\ufe0f\u0301😀"))
def test_scanning_loses_nothing(text):
    assert "".join(piece for _kind, piece in scan(text)) == text


@pytest.mark.parametrize("unit", [" ", "\r\n", " \r", "a\u0430", "\u0301", "ש ", "😀\u200d", "a    "])
def test_a_long_repetitive_text_is_shown_to_its_end(unit):
    assert exact(unit * 30_000 + ".END").removesuffix("&quot;").endswith(".END")
