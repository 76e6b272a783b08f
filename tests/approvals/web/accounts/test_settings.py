import pytest
from django.core.exceptions import ImproperlyConfigured

from approvals.config import environment

SETTINGS = {"URL": "https://a.example", "OIDC_ISSUER": "https://id.example/", "OIDC_GROUPS": "a=b"}
SETTINGS |= {"OIDC_CLIENT_ID": "id", "OIDC_CLIENT_SECRET": "secret"}


def read(monkeypatch, **given):
    for name, value in (SETTINGS | given).items():
        monkeypatch.setenv(f"SECONDKEY_{name}", value)
    return environment.read()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in SETTINGS),
        ("OIDC_ISSUER", "http://id.example"),
        ("OIDC_GROUPS", "reviewers"),
        ("OIDC_LAPSE_AFTER", "30"),
        ("OIDC_LAPSE_AFTER", "never"),
        ("SIGN_IN_LIFE", "8"),
        ("REQUIRE_SECOND_FACTOR", "maybe"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"SECONDKEY_{name}"):
        read(monkeypatch, **{name: value})


def test_settings_take_a_directorys_names_and_shorten_a_sign_in(monkeypatch):
    given = read(monkeypatch, OIDC_GROUPS="cn=sre,ou=groups = on-call; Site Team=reviewers")
    assert given.oidc.groups == (("cn=sre,ou=groups", "on-call"), ("Site Team", "reviewers"))
    assert (given.oidc.issuer, given.sign_in_life.total_seconds()) == ("https://id.example", 12 * 3600)
