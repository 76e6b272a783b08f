"""Globs and paths against naive references. An input is two patterns and two names, a line each."""

from fnmatch import fnmatchcase

from admission.base import patterns

SEEDS = [
    b"orders/*\n*/7\norders/7\norders/../admin",
    b"a[!b-d]?*\n[[a\nae1\n[[a",
    b"./*\n../x/*\n//a/./b/\n../x",
    b"a*b*c\na*c\nabbc\na/*/c",
]
WORDS = ["*", "/*", "?", "[", "]", "[!", "/../", "./", "//", "\n", "-"]


def check(raw):
    lines = raw.decode(errors="replace").replace("\x00", "").split("\n")
    if len(lines) < 4 or not all(lines[:4]):
        return False
    globs, names = lines[:2], lines[2:4]
    for name in names:
        one, other = found = [fits(name, glob) for glob in globs]
        assert [patterns.matches(name, (glob,)) for glob in globs] == found
        assert patterns.matches(name, tuple(globs)) == any(found)
        assert patterns.PatternIndex((glob,) for glob in globs).places(name) == {at for at in (0, 1) if found[at]}
        assert one or not (other and patterns.covers(*globs))
        assert patterns.may_share(*globs) or not (one and other)
        assert patterns.resolved(name) == walked(name)
    for glob in globs:
        assert patterns.NameIndex(names).matching(glob) == sorted(name for name in names if fits(name, glob))
    check_folders(*names)
    return True


def check_folders(one, other):
    if not patterns.is_plain(one + other) or "." in (walked(one), walked(other)):
        return
    ours, theirs = (walked(path).removesuffix("/").split("/") for path in (one, other))
    assert patterns.overlap([one], [other]) == all(a == b for a, b in zip(ours, theirs, strict=False))
    if not patterns.paths_outside([one], (f"{other}/*",)):
        assert ours[: len(theirs)] == theirs
        assert ".." not in ours[len(theirs) :]


def fits(name, glob):
    """Keeps the set of places in the name that the glob so far can reach."""
    reached = {0}
    for part in parts(glob):
        if part == "*":
            reached = set(range(min(reached, default=len(name) + 1), len(name) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(name) and takes(part, name[at])}
    return len(name) in reached


def takes(part, character):
    return part in ("?", character) if len(part) == 1 else fnmatchcase(character, part)


def parts(glob):
    while glob:
        closed = glob.find("]", 3 if glob.startswith("[!") else 2) if glob[0] == "[" else -1
        length = max(closed + 1, 1)
        yield glob[:length]
        glob = glob[length:]


def walked(path):
    steps, is_absolute = [], path.startswith("/")
    for step in path.split("/"):
        if step == ".." and steps and steps[-1] != "..":
            steps.pop()
        elif step not in ("", ".") and not (step == ".." and is_absolute):
            steps.append(step)
    return "/" * is_absolute + "/".join(steps) or "."
