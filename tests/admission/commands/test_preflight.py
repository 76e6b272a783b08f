import pytest

from admission.card.facts import Pause
from tests.admission.world import AUTO, World, invalid, refused

ARGS = {"id": 9007199254740993, "n": 1}
PROCESS = {"mode": "argv", "cwd": "/srv/a", "env_names": ["A", "B"], "timeout": "1m"}


@pytest.fixture
def world():
    return World()


@pytest.fixture
def card(world):
    return world.approved("edit", ARGS, "db/a", execution=PROCESS, evidence=[world.seen(version="v1", max_age="30m")])


def test_the_same_action_in_another_spelling_is_admitted(card):
    replayed = card.preflight(
        environment="lab",
        action={"tool": "edit", "args": {"n": 1.0, "id": ARGS["id"]}},
        targets="db//a/",
        execution={"mode": "ARGV", "cwd": "/srv/a/.", "env_names": ["B", "A"], "timeout": 60},
    )
    assert (replayed, card.status, card.next, card.state.admission.attempt) == (False, "admitted", "report", "try-1")


@pytest.mark.parametrize(
    "changes",
    [
        {"action": {"tool": "drop", "args": ARGS}},
        {"action": {"tool": "edit", "args": ARGS | {"id": 9007199254740992}}},
        {"action": {"tool": "edit", "args": ARGS | {"n": True}}},
        {"action": {"tool": "edit", "args": ARGS | {"more": None}}},
        {"environment": "live"},
        {"targets": ["db/a", "db/b"]},
        {"execution": PROCESS | {"cwd": "/srv"}},
        {"execution": PROCESS | {"env_names": ["A", "B", "TOKEN"]}},
        {"execution": PROCESS | {"timeout": None}},
    ],
)
def test_anything_else_is_refused_and_recorded_and_spends_nothing(card, changes):
    before = card.read()
    with refused("approval_scope_mismatch"):
        card.preflight(**changes)
    assert (card.read(), len(card.happened("preflight_refused"))) == (before, 1)


def test_an_execution_that_the_card_lacks_is_a_mismatch(world):
    with refused("approval_scope_mismatch"):
        world.approved().preflight(execution=PROCESS)


@pytest.mark.parametrize(
    ("changes", "pointer"),
    [({"execution": None}, "/execution"), ({"evidence_versions": {"e1": None}}, "/evidence_versions/e1")],
)
def test_what_the_card_has_must_be_stated_again(card, changes, pointer):
    with invalid(pointer):
        card.preflight(**changes)
    assert card.status == "approved"


def test_an_agent_with_several_grants_names_the_environment(world):
    with invalid("/environment"):
        world.approved(agent="roamer", environment="live").preflight(environment=None)


def test_a_waiting_card_and_another_digest(world, card):
    with refused("not_approved"):
        world.submit().preflight()
    with refused("card_changed"):
        card.preflight(digest="other")


@pytest.mark.parametrize(
    ("wait", "code", "status"), [("31m", "evidence_not_ready", "needs_evidence"), ("1h", "approval_expired", "expired")]
)
def test_the_code_names_the_cause_even_after_the_card_has_moved(world, card, wait, code, status):
    world.wait(wait)
    for _ in range(2):
        with refused(code):
            card.preflight()
        assert card.status == status


def test_an_automatic_card_expires_too():
    world = World(AUTO)
    card = world.submit()
    world.wait("1h")
    with refused("approval_expired"):
        card.preflight()


def test_another_evidence_version_voids_the_votes(world, card):
    for version in ("v2", "v1"):
        with refused("approval_evidence_mismatch"):
            card.preflight(evidence_versions={"e1": version})
        assert card.status == "needs_evidence"
    world.wait("1s")
    assert card.refresh().status == "requires_approval"


def test_only_the_same_request_is_replayed_and_only_for_a_minute(world, card):
    card.preflight()
    world.wait("60s")
    assert card.preflight() is True
    for changes in ({"attempt": "try-2"}, {"action": {"tool": "drop"}}):
        with refused("already_admitted"):
            card.preflight(**changes)
    world.wait("1s")
    with refused("already_admitted"):
        card.preflight()
    assert len(card.happened("admitted")) == 1


def test_a_pause_or_an_outcome_ends_the_replay(world, card):
    card.preflight()
    world.pauses = [Pause(None, None, "Incident")]
    with refused("paused"):
        card.preflight()
    world.pauses = []
    with refused("already_admitted"):
        card.report("failed").preflight()
