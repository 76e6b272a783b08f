"""Changing the secret key loses nothing, launders nothing, and leaves no process writing with the old one."""

import io
import secrets

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.core.management import CommandError, call_command
from django.db import OperationalError

from approvals.audit import checkpoints, verify as stored
from approvals.audit.chain import Broken, Walk
from approvals.models import ChainHead, Event, OutboxEntry, Receiver, User, sealed
from approvals.notify import dispatch
from approvals.operations import installation, key_rotation
from tests.support.shop import note

NEW = secrets.token_urlsafe(48)


@pytest.fixture
def old(shop, settings):
    """The key of an installation that has secrets, linked events and some that wait."""
    installation.check_key()
    kept = {f"sealed_{name}": sealed.seal(f"the {name}") for name in ("address", "secret", "old_secret")}
    Receiver.objects.create(kind="webhook", name="billing", is_active=False, **kept)
    Receiver.objects.create(kind="email", name="without a secret", is_active=False)
    dispatch.dispatch_backlog()
    shop.waiting(note())
    return settings.SECRET_KEY


def verify():
    dispatch.dispatch_backlog()
    stored.verify(walk := Walk())
    return walk.position


def migrate():
    call_command("migrate", "--accept-new-key", verbosity=0, stdout=(out := io.StringIO()), stderr=out)
    return out.getvalue()


def test_with_the_old_key_nothing_is_lost(old, shop, settings):
    before, keys = checkpoints.own_key(), shop.site.anonymous().get("/.well-known/jwks.json").json()["keys"]
    settings.SECRET_KEY = NEW
    done = key_rotation.accept_new_key(old)
    assert (done.resealed, done.lost, done.tampered) == (4, [], False)
    hook = Receiver.objects.get(name="billing")
    assert (hook.address, hook.secret) == ("the address", "the secret")
    assert sealed.unseal(hook.sealed_old_secret) == "the old_secret"
    told = Event.objects.get(type="secret_key_changed").data
    assert told == {"old_audit_key": before, "new_audit_key": checkpoints.own_key()}
    assert len(set(told.values())) == 2
    [key] = shop.site.anonymous().get("/.well-known/jwks.json").json()["keys"]
    assert key not in keys
    assert verify() == Event.objects.count()
    assert key_rotation.accept_new_key(old) is None


def test_without_it_the_command_lists_what_to_enter_again(old, settings):
    settings.SECRET_KEY = NEW
    assert migrate().endswith("must be entered again:\n  Webhook 'billing'\n")
    assert Event.objects.get(type="secret_key_changed").data["old_audit_key"] is None
    assert verify() == Event.objects.count()


def test_second_factors_outlast_the_change_even_if_the_old_key_turns_up_late(old, settings):
    ada = User.objects.get(username="ada")
    TOTP.activate(ada, "JBSWY3DPEHPK3PXP")
    codes = RecoveryCodes.activate(ada).generate_codes()
    settings.SECRET_KEY = NEW
    assert [each for each in key_rotation.accept_new_key().lost if each.endswith(" of ada")] == [
        "TOTP Authenticator of ada",
        "Recovery codes of ada",
    ]
    for before, after in ((NEW, old), (old, NEW)):
        settings.SECRET_KEY = after
        assert key_rotation.accept_new_key(before).lost == []
    assert sealed.unseal(Authenticator.objects.get(type="totp").data["secret"]) == "JBSWY3DPEHPK3PXP"
    assert Authenticator.objects.get(type="recovery_codes").wrap().generate_codes() == codes


def test_a_wrong_old_key_changes_nothing(old, settings, monkeypatch, tmp_path):
    (tmp_path / "key").write_text("not the one\n")
    monkeypatch.setenv("SECONDKEY_OLD_SECRET_KEY_FILE", str(tmp_path / "key"))
    settings.SECRET_KEY = NEW
    with pytest.raises(CommandError, match="not the key that this database knows"):
        migrate()
    settings.SECRET_KEY = old
    assert verify() == Event.objects.count()


def test_a_failure_half_way_changes_nothing(old, settings, monkeypatch):
    def fail(*_args, **_options):
        raise OperationalError

    monkeypatch.setattr(key_rotation.changes, "record", fail)
    settings.SECRET_KEY = NEW
    with pytest.raises(OperationalError):
        key_rotation.accept_new_key(old)
    settings.SECRET_KEY = old
    assert (Receiver.objects.get(name="billing").secret, verify()) == ("the secret", Event.objects.count())


@pytest.mark.parametrize(
    ("model", "found"), [(ChainHead, "found the chain's end changed"), (OutboxEntry, "it was inserted")]
)
def test_what_the_old_key_does_not_vouch_for_stays_broken(old, settings, model, found):
    model.objects.update(mac="0" * 32)
    settings.SECRET_KEY = NEW
    done = key_rotation.accept_new_key(old)
    assert (done.tampered, done.lost) == (True, [])
    with pytest.raises(Broken, match=found):
        verify()


def test_a_process_with_the_old_key_writes_and_signs_nothing(old, shop, settings):
    card_id = shop.approved()
    settings.SECRET_KEY = NEW
    key_rotation.accept_new_key(old)
    events = Event.objects.count()

    settings.SECRET_KEY = old
    shop.bot.submit(note(order=9), expect=503)
    shop.bot.preflight(card_id, expect=503)
    shop.ada.get(f"cards/{card_id}", expect=401)
    with pytest.raises(CommandError, match="another secret key"):
        call_command("agent", "add", "other", "--environment", "test")
    with pytest.raises(OperationalError, match="another secret key"):
        dispatch.dispatch()

    settings.SECRET_KEY = NEW
    assert verify() == events
    assert shop.bot.preflight(card_id)["allowed"]


@pytest.mark.faults
def test_the_key_changes_under_a_running_server(server):
    bot, key_file = server.agent(), server.data_dir / "secret_key"
    server.settings["SECONDKEY_OLD_SECRET_KEY_FILE"] = str(key_file.rename(server.directory / "old_key"))
    changed = server.cli("migrate", "--accept-new-key")
    assert ("The secret key is changed" in changed.stdout, changed.stderr) == (True, "")

    bot.submit({"action": {"tool": "a"}}, expect=503)
    assert [bot.http.get(path).status_code for path in ("/.well-known/jwks.json", "/readyz")] == [503, 503]
    assert "another secret key" in server.output

    server.stop()
    server.start()
    bot.submit({"action": {"tool": "a"}})
    assert "is whole" in server.cli("audit", "verify").stdout
