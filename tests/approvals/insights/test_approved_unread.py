from datetime import timedelta

from admission.state.decision_input import Decision
from approvals.cards import services
from approvals.insights import summaries
from approvals.models import Summary
from tests.approvals.web.reading import open_card

LONG = "word " * 200


def opened(office, card, person=None):
    return open_card(person or office.admin, {"id": card.id})


def approve(office, after, waited="1s", **fields):
    card = office.later(office.submit(**fields), waited)
    page = opened(office, card)
    office.clock.advance(after)
    page.decide("approve")


def counts():
    return list(Summary.objects.order_by("asked_at").values_list("timed", "hasty", "together"))


def test_reading_is_timed_from_the_page_and_measured_against_the_cards_length(office):
    approve(office, "1s", waited="1h", args={"text": LONG})
    approve(office, "10s", args={"text": LONG + "!"})
    assert "No rule has enough timed approvals" in office.page()["unread"]
    approve(office, "10s")
    assert counts() == [(1, 1, 0), (1, 1, 0), (1, 0, 0)]
    listed = office.page()["unread"]
    assert "2 of 3 timed approvals were hasty" in listed
    assert "where reading takes 20.3 s" in listed
    assert "ada" not in listed
    approve(office, "10s")
    approve(office, "10s")
    assert "1 rule has enough timed approvals" in office.page()["unread"]


def test_a_form_that_comes_back_with_a_fault_keeps_its_time(office):
    page = opened(office, office.submit(unknowns=["Who reads it"]))
    office.clock.advance("1m")
    again = page.decide("approve")
    assert again.status == 400
    again.decide("approve", acknowledged="on")
    assert counts() == [(1, 0, 0)]


def test_a_stamp_counts_only_for_its_own_card_and_person(office):
    card, lin = office.submit("pay"), office.site.person("lin")
    of_lin = opened(office, card, lin).offered["approve"].hidden_fields["shown"]
    of_another = opened(office, office.submit("pay"), lin).offered["approve"].hidden_fields["shown"]
    opened(office, card).decide("approve", acknowledged="on", shown=of_lin)
    opened(office, card, lin).decide("approve", acknowledged="on", shown=of_another)
    card.refresh_from_db()
    assert (card.status, counts()[0]) == ("approved", (0, 0, 0))


def test_approvals_that_nobody_read_alone_are_not_timed(office):
    cards = [office.submit(), office.submit()]
    selection = {each.id: Decision.parse({"decision": "approve", "digest": each.state.digest}) for each in cards}
    assert services.decide_in_bulk(office.ada, selection) == {}
    office.decide(office.submit("sync", {"same": 1}), standing={"for": "1h", "uses": 5})
    assert office.submit("sync", {"same": 1}).status == "approved"
    assert sorted(counts()) == [(0, 0, 0)] * 2 + [(0, 0, 1)] * 2
    assert office.page()["together"].endswith("notes (2)")


def test_the_time_needed_has_a_floor_and_a_ceiling(office):
    needed = [summaries.least_reading_time(office.body(args={"text": text})) for text in ("", LONG * 9)]
    assert needed == [timedelta(seconds=2), timedelta(seconds=30)]
