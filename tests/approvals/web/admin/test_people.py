import pytest

from approvals.accounts import people
from approvals.core import policy
from approvals.models import Card, Link, User
from tests.approvals.web.admin.doing import (
    change_person,
    invite,
    is_signed_in,
    latest_event,
    post,
    shown,
    use_link,
    user,
)
from tests.approvals.web.reading import Page, open_card, visit
from tests.support.callers import PASSWORD


def test_an_invitation_starts_in_no_group_and_shows_what_it_gives(site, root):
    form = visit(root, "/admin/people").root.part("invite")
    assert [each.attributes["name"] for each in form if "checked" in each.attributes] == ["role"]
    made = invite(root, role="auditor", group="finance")
    opened = Page(None, site.anonymous().get(shown(made)))
    for text in (made["invited-as"], opened["invited-as"], visit(root, "/admin/people")["links"]):
        assert ("Auditor" in text, "finance" in text, "reviewers" in text) == (True, True, False)


def test_an_invitation_works_once(site, root):
    link = shown(invite(root, " Kim ", groups="reviewers", group="Finance"))
    assert link.partition("=")[2] not in str(list(Link.objects.values()))
    assert "too short" in use_link(site, link, "short")
    assert use_link(site, link).path == "/"
    assert (user("kim").role, user("kim").group_names) == ("reviewer", ["Finance", "reviewers"])
    assert latest_event() == ("user_joined", "kim")
    assert use_link(site, link).status == 403


@pytest.mark.parametrize("ending", ["time", "cancelled", "sent again", "author demoted"])
def test_an_invitation_ends(site, root, clock, ending):
    link = shown(invite(root))
    match ending:
        case "time":
            clock.advance("169h")
        case "cancelled":
            post(root, f"/admin/links/{Link.objects.get().pk}/revoke")
        case "sent again":
            invite(root)
        case "author demoted":
            change_person(site.person("other", admin=True), "root", "role", role="reviewer")
    assert use_link(site, link).status == 403


@pytest.mark.parametrize(("name", "cause"), [("ROOT", "already a person"), ("kim lee", "letters"), ("a\0", "Null")])
def test_a_bad_username_is_named_and_kept(root, name, cause):
    page = invite(root, name)
    assert (page.status, cause in page, page.root.part("invite_username").attributes["value"]) == (400, True, name)


def test_a_reset_ends_sign_ins_and_the_old_password(site, root):
    ada = site.person("ada")
    link = shown(change_person(root, "ada", "reset"))
    assert (is_signed_in(ada), user("ada").check_password(PASSWORD)) == (False, False)
    assert use_link(site, link).path == "/"


def test_changing_ones_password_undoes_no_deactivation_or_reset(site, root):
    stale = site.add_user("ada")
    change_person(root, "ada", "reset")
    change_person(root, "ada", "active", active="False")
    people.change_own_password(stale, "chosen by an intruder")
    assert (user("ada").is_active, user("ada").has_usable_password()) == (False, False)


def test_reactivation_revives_no_sign_in(site, root):
    ada = site.person("ada")
    change_person(root, "ada", "active", active="False")
    change_person(root, "ada", "active", active="True")
    assert (user("ada").is_active, is_signed_in(ada)) == (True, False)


def test_an_old_form_does_not_undo_a_change_of_groups(site, root):
    site.add_user("ada", ["reviewers", "finance"])
    both = ["finance", "reviewers"]
    change_person(root, "ada", "groups", shown=both, groups="reviewers")
    change_person(root, "ada", "groups", shown=both, groups=both, group="legal")
    assert user("ada").group_names == ["legal", "reviewers"]


@pytest.mark.parametrize(("do", "fields"), [("role", {"role": "auditor"}), ("active", {"active": "False"})])
def test_the_last_admin_stays(site, root, do, fields):
    site.add_user("locked-out", admin=True)
    change_person(root, "locked-out", "reset")
    assert "The last admin cannot be removed" in change_person(root, "root", do, **fields)
    assert User.objects.filter(username="root", role="admin", is_active=True).exists()


@pytest.mark.parametrize(
    ("do", "fields"),
    [("role", {"role": "auditor"}), ("active", {"active": "False"}), ("groups", {"shown": "reviewers"})],
)
def test_a_vote_stops_counting_with_its_voters_standing(shop, root, do, fields):
    card_id = shop.approved()
    change_person(root, "ada", do, **fields)
    assert shop.bot.http.post(f"/api/v1/cards/{card_id}/preflight", json=_preflight(shop, card_id)).status_code == 409
    assert shop.status(card_id) == "requires_approval"


def _preflight(shop, card_id):
    """Without reading the card, which would bring it up to date first."""
    card = Card.objects.get(id=card_id)
    return {
        "attempt": "1",
        "digest": card.state.digest,
        "environment": "production",
        "action": card.content.value["action"],
    }


def test_an_auditor_sees_every_card_and_decides_none_even_in_its_group(shop, root):
    change_person(root, "ada", "role", role="auditor")
    state = shop.bot.read(shop.waiting())
    assert "quorum_unreachable" in [reason["code"] for reason in state["reasons"]]
    assert policy.group_sizes()["reviewers"] == 0
    assert (open_card(shop.ada, state).offered, visit(shop.ada).listed) == ({}, [])
    shop.approve(state["id"], expect=403)
    shop.ada.decide(state["id"], "stop", reason="No.", expect=403)
    change_person(root, "ada", "groups", shown="reviewers")
    assert visit(shop.ada, "/?tab=waiting").listed == [state["id"]]
    assert visit(shop.ada, "/admin/people").root.part("invite") is None


def test_activity_names_each_change_and_its_author_as_text(site, root):
    site.add_user("ada")
    change_person(root, "ada", "groups", group="<i>x</i>")
    assert "Changed the groups of ada. Joined: <i>x</i>. Left: none root" in visit(root, "/admin/activity")["activity"]


def test_a_list_of_groups_does_not_become_one_group(root):
    page = invite(root, group="legal, sales")
    assert page.status == 400
    assert "one group at a time" in page
