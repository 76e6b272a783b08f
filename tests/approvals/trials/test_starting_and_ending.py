"""How a trial starts and ends: from the command line, on the agent's page, by its deadline and by a restore."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from admission.admin.changes import RenameAgent, RetireAgent, SetSecondAdmin
from admission.base.times import parse_duration
from approvals.audit import verify_rights
from approvals.audit.chain import Broken
from approvals.cards import sweep
from approvals.core import changes, trials
from approvals.models import Agent, Event, Proposal
from approvals.operations import admin_changes
from approvals.operations.backups import invalidation
from tests.approvals.trials.trying import address, end_trial, run, start_trial
from tests.support.shop import refund


def command(*args):
    call_command("agent", "trial", *args, stdout=(output := StringIO()))
    return output.getvalue()


def is_on_trial():
    return Agent.objects.get(name="bot").is_on_trial


def events():
    found = Event.objects.filter(type__startswith="trial_").order_by("id")
    return [(each.type, each.actor_kind, each.data.get("ending")) for each in found]


def test_the_command_starts_and_ends_it(shop):
    assert "bot is on trial for 7d" in command("Bot", "--for", " 7D")
    assert is_on_trial()
    assert "has ended" in command("bot", "--end")
    assert command("bot", "--end") == "bot is not on trial.\n"
    assert events() == [("trial_started", "command", None), ("trial_ended", "command", None)]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["bot", "--for", "30d1s"], "30 days at most"),
        (["bot", "--for", "a week"], "such as 7d"),
        (["bot", "--for", "0"], "from 1s to 30d"),
        (["bot"], "--for --end is required"),
        (["nobody", "--for", "1d"], "no agent named"),
    ],
)
def test_the_command_names_what_it_refuses(shop, args, cause):
    with pytest.raises(CommandError, match=cause):
        command(*args)
    assert not is_on_trial()


def test_on_the_page_starting_waits_for_a_second_admin_and_ending_does_not(shop, root):
    second = shop.site.person("second", admin=True)
    admin_changes.submit(None, SetSecondAdmin(on=True))
    assert root.http.post(address("agent"), data={"do": "trial", "days": "31"}).status_code == 400
    root.http.post(address("agent"), data={"do": "trial", "days": "30"})
    assert not is_on_trial()
    proposal = Proposal.objects.get().get_absolute_url()
    assert "even those that the matrix would block" in second.http.get(proposal).text
    second.http.post(proposal, data={"do": "confirm"})
    assert is_on_trial()
    root.http.post(address("agent"), data={"do": "end_trial"})
    assert not is_on_trial()
    log = root.http.get("/admin/activity").text
    assert all(each in log for each in ("on trial for <b>30 d</b>", "on trial until", "Ended the trial of"))
    verify_rights.check()


def test_only_admins_see_the_banner_and_only_while_it_lasts(shop, root, clock):
    start_trial(timedelta(minutes=5))
    assert ['id="on-trial"' in each.http.get("/").text for each in (root, shop.ada)] == [True, False]
    clock.advance("5m")
    assert 'id="on-trial"' not in root.http.get("/").text


@pytest.mark.parametrize(("length", "ahead"), [("7d", "1d"), ("2h", "1h")])
def test_it_gives_notice_once_and_then_ends_by_itself(shop, clock, length, ahead):
    command("bot", "--for", length)
    assert Agent.objects.get().trial_until - trials.next_deadline()[0] == parse_duration(ahead)
    for expected in ("trial_ending", "trial_ended"):
        [due] = trials.next_deadline()
        assert due in sweep.deadlines(timezone.now())
        clock.advance(due - timezone.now() - timedelta(seconds=2))
        sweep.sweep()
        assert events()[-1][0] != expected
        clock.advance("2s")
        sweep.sweep()
        sweep.sweep()
    assert events()[1:] == [("trial_ending", "system", None), ("trial_ended", "system", "ran_out")]
    assert not trials.next_deadline()
    verify_rights.check()


def test_retiring_the_agent_ends_it(trial):
    admin_changes.submit(None, RetireAgent(agent="bot"))
    assert not is_on_trial()
    with pytest.raises(CommandError, match="retired"):
        command("bot", "--for", "1d")


def test_a_restore_ends_it(trial):
    card_id = trial.waiting()
    assert invalidation.void(timezone.now()).trials == 1
    assert events()[-1] == ("trial_ended", "system", "database_replaced")
    trial.bot.preflight(card_id, expect=409)
    assert trial.bot.submit(refund(order=8))["status"] == "requires_approval"
    verify_rights.check()


def test_a_clock_that_is_set_back_does_not_lengthen_it(trial, clock):
    clock.step_back("2d")
    with changes.changing():
        trials.follow_clock_back(timedelta(days=2))
    verify_rights.check()
    clock.advance("7d")
    assert not is_on_trial()


def test_the_log_vouches_for_an_honest_trial(trial):
    run(trial, refund(order=1))
    admin_changes.submit(None, RenameAgent(agent="bot", name="robot"))
    run(trial, refund(order=2))
    verify_rights.check()
    assert Event.objects.filter(type="admitted", data__on_trial=True).count() == 2


@pytest.mark.parametrize("had_one", [False, True])
def test_a_trial_that_was_written_into_the_database_is_found(shop, had_one):
    if had_one:
        start_trial()
    Agent.objects.update(trial_until=timezone.now() + timedelta(days=90))
    with pytest.raises(Broken, match="Only the tables say that the agent 'bot' is on trial until"):
        verify_rights.check()
    end_trial()
    verify_rights.check()


def test_a_forged_trial_that_was_used_is_found_after_it_is_removed(shop):
    Agent.objects.update(trial_until=timezone.now() + timedelta(days=1))
    run(shop, refund())
    Agent.objects.update(trial_until=None)
    with pytest.raises(Broken, match="admitted on a trial, which by the log 'bot' was not on then"):
        verify_rights.check()
