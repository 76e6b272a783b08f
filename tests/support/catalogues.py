"""`make messages`: finds the marked texts, and updates and compiles each catalogue. Needs no gettext."""

import ast
import io
import re
import sys

from babel.messages import Catalog, extract, mofile, pofile
from django.utils.translation.template import templatize

from tests.support.paths import ROOT

CATALOGUES = sorted(ROOT.glob("approvals/locale/*/LC_MESSAGES/django.po"))
MARKERS = extract.DEFAULT_KEYWORDS | {
    "gettext_lazy": None,
    "gettext_noop": None,
    "phrase": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd%]|\{\w*\}|</?\w[^<>]*>")


def inside_f_strings(source):
    """Yields each expression of an f-string as code, since Babel misses some of the texts that are marked there."""
    return (ast.unparse(each.value) for each in ast.walk(ast.parse(source)) if isinstance(each, ast.FormattedValue))


def sources():
    for path in sorted([*ROOT.glob("admission/**/*.py"), *ROOT.glob("approvals/**/*.py")]):
        yield (source := path.read_text())
        if re.search(r"""\bf["'].*(?:\b_|gettext|phrase)\(""", source):
            yield from inside_f_strings(source)
    for path in sorted(ROOT.glob("templates/**/*.*")):
        # What Django makes of a template is only nearly Python.
        yield re.sub(r"(?m)^\s+", "", templatize(path.read_text())).replace(" u'", " '").replace("(u'", "('")


def marked():
    """Returns every marked text with its context. A text with a plural is a pair."""
    texts = {}
    for source in sources():
        for _line, text, _comments, context in extract.extract("python", io.BytesIO(source.encode()), MARKERS):
            texts[context, text] = None
    return list(texts)


def read(path):
    with path.open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def forms(value):
    return [value] if isinstance(value, str) else list(value)


def faults(catalogue, texts):
    for context, text in texts:
        entry, english = catalogue.get(text, context), forms(text)[-1]
        if entry is None or entry.fuzzy or not all(forms(entry.string)):
            yield f"No translation: {english!r}"
        elif any(
            sorted(PLACEHOLDER.findall(each)) != sorted(PLACEHOLDER.findall(english)) for each in forms(entry.string)
        ):
            yield f"The placeholders or tags differ: {english!r}"


def compiled(catalogue):
    output = io.BytesIO()
    mofile.write_mo(output, catalogue)
    return output.getvalue()


def update(path, texts):
    """Rewrites a catalogue, with the untranslated texts last.

    It is sorted and has no line numbers, so that moving code changes nothing.
    """
    old = read(path)
    new = Catalog(header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = old.mime_headers
    known = {(context, text): getattr(old.get(text, context), "string", "") for context, text in texts}
    for context, text in sorted(known, key=lambda key: (not all(forms(known[key])), forms(key[1]), key[0] or "")):
        new.add(text, known[context, text], context=context).flags.clear()
    with path.open("wb") as file:
        pofile.write_po(file, new, width=0)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))


def main():
    texts, status = marked(), 0
    for path in CATALOGUES:
        update(path, texts)
        if problems := list(faults(read(path), texts)):
            print(*problems, f"Mend these in {path.relative_to(ROOT)}, and run `make messages` again.", sep="\n")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
