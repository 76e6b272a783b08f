"""A card on trial tells nobody. Admins hear once that the trial is about to end."""

from approvals.models import User
from approvals.notify import receivers
from tests.approvals.trials.trying import run, start_trial
from tests.support.shop import refund


def test_nobody_hears_of_its_cards_and_admins_hear_once_before_it_ends(shop, team, heard, smtp, clock):
    shop.site.add_user("max", admin=True)
    receivers.set_email(None, User.objects.get(username="max"), "max@example.com")
    heard()
    start_trial()
    for amount in (100, 600, 60000):
        run(shop, refund(amount))
    shop.waiting(refund(700))
    assert heard("2h") == {}

    clock.advance("6d")
    assert list(heard()) == ["max"]
    assert "bot" in smtp.messages[0]["Subject"]
    assert heard() == {}
