import pytest

from approvals.core import pauses
from approvals.models import Agent, Pause, Token
from tests.approvals.web.admin.doing import change_agent, latest_event, post, shown
from tests.approvals.web.reading import visit
from tests.support.cards import plain_card
from tests.support.shop import codes, refund


def works(site, token):
    return site.anonymous().get("/api/v1/cards", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_a_token_is_shown_once_and_can_expire(site, root, clock):
    token = shown(post(root, "/admin/agents", do="add", name="bot", environments="default", owner="root", life=24))
    assert token not in visit(root, f"/admin/agents/{Agent.objects.get(owner__username='root').pk}").response.text
    assert works(site, token)
    clock.advance("25h")
    assert not works(site, token)


def test_rotation_overlaps_and_never_lengthens_a_life(site, root, clock):
    old = site.agent().token
    new = shown(change_agent(root, "robot", "token", overlap=1))
    change_agent(root, "robot", "token", overlap=24)
    assert (works(site, old), works(site, new)) == (True, True)
    clock.advance("61m")
    assert (works(site, old), works(site, new)) == (False, True)


def test_revoking_never_waits(site, root, second):
    token = site.agent().token
    assert "Revoked" in post(root, f"/admin/tokens/{Token.objects.get().pk}/revoke")["tokens"]
    assert (works(site, token), latest_event()) == (False, ("token_revoked", "root"))


def test_last_use_is_written_only_now_and_then(site, root, clock):
    token, noted = site.agent().token, set()
    assert "Never used" in visit(root, "/admin/agents")
    for _ in range(4):
        works(site, token)
        noted.add(Token.objects.get().last_used_at)
        clock.advance("2m")
    assert len(noted) == 2
    assert "Last used" in visit(root, "/admin/agents")


def test_losing_an_environment_reaches_an_approved_card(shop, root):
    card_id = shop.approved()
    change_agent(root, "bot", "environments", shown=["production", "test"], environments="test")
    assert shop.status(card_id) == "blocked"


def test_a_new_owners_vote_is_no_longer_independent(shop, root):
    card_id = shop.waiting(refund(900))
    for name in ("fay", "gus"):
        shop.approve(card_id, shop.site.person(name, ["finance"]))
    assert shop.status(card_id) == "approved"
    change_agent(root, "bot", "owner", owner="fay")
    assert shop.status(card_id) == "requires_approval"


@pytest.mark.parametrize("choice", [{"everything": "1"}, {"environment": "default"}, {"agent": "robot"}])
def test_a_reviewer_stops_and_only_an_admin_resumes(site, root, second, choice):
    robot, ada = site.agent(), site.person("ada")
    assert "Stopped by ada." in post(ada, "/stop", **choice)["banners"]
    assert "paused" in codes(robot.submit(plain_card()))
    assert post(ada, "/resume", **choice).status == 403
    post(root, "/resume", **visit(root).root.part("banners").hidden_fields)
    assert (Pause.objects.exists(), latest_event()) == (False, ("resumed", "root"))


def test_the_banner_says_who_stopped_it(site, root):
    pauses.pause(None, "Drill", environment="default")
    banners = post(site.person("ada"), "/stop", everything="1", reason="Incident")["banners"]
    assert ("Turned on by ada" in banners, "Turned on from the command line" in banners) == (True, True)


@pytest.mark.parametrize("choice", [{}, {"agent": "nobody"}, {"environment": ""}])
def test_a_slip_stops_nothing_and_says_so(root, choice):
    assert (post(root, "/stop", **choice).status, Pause.objects.exists()) == (400, False)
