import pytest

from tests.admission.world import AUTO, World, invalid, refused


def test_only_the_admitted_attempt_reports_and_only_once():
    card = World(AUTO).submit()
    with refused("not_admitted"):
        card.report("succeeded")
    with refused("not_admitted"):
        card.observe("happened")
    card.preflight()
    with refused("attempt_mismatch"):
        card.report("succeeded", attempt="try-2")
    card.report("Succeeded").report("succeeded")
    with refused("outcome_recorded"):
        card.report("failed")
    assert (card.next, card.due, card.happened("reported")) == ("stop", None, [{"result": "succeeded"}])


@pytest.mark.parametrize(
    ("steps", "unsettled"),
    [
        ("silence", True),
        ("silence failed", False),
        ("silence succeeded", False),
        ("silence unknown", True),
        ("silence happened", False),
        ("silence not_happened succeeded", True),
        ("not_happened silence", True),
        ("happened silence", False),
        ("unknown", True),
        ("unknown still_unknown ada:still_unknown", True),
        ("unknown not_happened", False),
        ("unknown ada:happened", False),
        ("succeeded happened", False),
        ("failed happened", False),
        ("failed not_happened", False),
        ("succeeded not_happened", True),
        ("not_executed happened", True),
        ("unknown happened not_happened", True),
        ("unknown ada:happened not_happened", True),
        ("succeeded not_happened happened", True),
        ("silence happened not_happened succeeded", True),
        ("succeeded not_happened ada:not_happened", False),
    ],
)
def test_what_unsettles_and_what_settles(steps, unsettled):
    world = World(AUTO)
    card = world.admitted()
    for step in steps.split():
        person, _, word = step.rpartition(":")
        if word == "silence":
            world.wait("1h")
        elif word in ("happened", "not_happened", "still_unknown"):
            card.observe(word, person or None)
        else:
            card.report(word)
    assert (card.read().unsettled, card.next) == (unsettled, "observe" if unsettled else "stop")
    assert (world.submit().status == "blocked") is unsettled


def test_silence_is_an_unknown_outcome_only_for_a_writing_action():
    world = World(AUTO | {"report_within": "5m"})
    writing, reading = world.admitted(), world.admitted("read")
    world.now = writing.due
    assert (writing.read().outcome.result, reading.read().outcome) == ("unknown", None)
    assert not reading.report("unknown").state.unsettled


def test_a_report_cannot_take_back_an_unknown():
    with refused("outcome_recorded"):
        World(AUTO).admitted().report("unknown").report("succeeded")


@pytest.mark.parametrize("dates", [[], [None], ["2031-03-04T08:59:59Z"], ["2031-03-05T09:00:00Z"]])
def test_an_agent_observes_with_evidence_from_after_the_admission(dates):
    world = World(AUTO)
    card, evidence = world.admitted().report("unknown"), [world.seen(observed_at=date) for date in dates]
    with invalid("/evidence", "after the admission"):
        card.observe("happened", evidence=evidence)
    with refused("not_eligible"):
        card.observe("happened", "dee")
    assert not card.observe("happened", "ada", evidence=evidence).state.unsettled
