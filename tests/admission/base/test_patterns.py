import pytest

from admission.base import patterns


@pytest.mark.parametrize(
    ("pattern", "path", "inside"),
    [
        ("db/*", "db/a/b", True),
        ("db/*", "db", True),
        ("db/*", "./db//a/", True),
        ("db/*", "db/a\nb", True),
        ("db/*", "DB/a", False),
        ("db/*", "db2", False),
        ("db/*", "db/../admin", False),
        ("db/*", "*", False),
        ("db", "db\n", False),
        ("a.b", "axb", False),
        ("/srv/*", "//srv/a", True),
        ("/srv/*", "/srv/a/../../etc", False),
        ("https://a.example/*", "https://a.example/b", True),
        ("*", "/etc", True),
        ("*", "../a", True),
        ("./*", "a/b", True),
        ("./*", ".", True),
        ("./*", "/etc", False),
        ("./*", "a/../../b", False),
        ("../*", "../a", True),
        ("../*", "../../a", False),
    ],
)
def test_paths(pattern, path, inside):
    assert patterns.paths_outside([path], (pattern,)) == ([] if inside else [path])


def test_no_pattern_allows_nothing():
    assert patterns.paths_outside(["a", "."], ()) == ["a", "."]


def test_hosts_ignore_case():
    hosts = ["API.Shop.example", "api.shop.example.", "shop.example", "api.shop.example.other.example"]
    assert patterns.hosts_outside(hosts, ("*.SHOP.example",)) == hosts[2:]


@pytest.mark.parametrize(
    ("one", "other", "overlaps"),
    [
        ("db/a", "db/a/", True),
        ("db", "db/a/b", True),
        ("db/x/../a", "db//a", True),
        ("db/a*", "db/b", True),
        ("db/*/x", "db/a/y", True),
        ("*", "db", True),
        ("/", "/etc", True),
        ("db/1", "db/10", False),
        ("db/a", "db/b", False),
        ("db/*", "db2", False),
    ],
)
def test_overlap(one, other, overlaps):
    assert patterns.overlap([one], [other]) is overlaps
    assert patterns.overlap([other], [one]) is overlaps
