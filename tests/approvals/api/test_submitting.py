import json

import pytest

from approvals.api import views
from approvals.cards import sweep
from approvals.models import Card, Content, Event
from tests.support.cards import plain_card
from tests.support.shop import charges, codes, note, refund


def send(caller, raw, path="cards", **headers):
    return caller.http.post(f"/api/v1/{path}", content=raw, headers=headers)


def test_a_first_card_needs_only_a_tool(site):
    state = site.agent().submit({"action": {"tool": "anything"}})
    assert (state["status"], state["next"], state["card"]["environment"]) == ("requires_approval", "wait", "default")
    assert state["url"] == f"http://localhost/cards/{state['id']}"


def test_links_use_the_public_address(site, settings):
    settings.PUBLIC_URL = "https://keys.example"
    assert site.agent().submit(plain_card())["url"].startswith("https://keys.example/cards/")


def test_an_incomplete_card_is_stored_and_says_what_it_lacks(shop):
    state = shop.bot.submit(refund(evidence=None))
    assert (state["status"], state["next"], state["reasons"][0]["missing"]) == (
        "needs_evidence",
        "revise",
        ["evidence"],
    )


def test_the_same_key_and_body_give_the_card_as_it_now_stands(shop):
    body = refund(key="ticket-1")
    card_id = shop.approved(body)
    respelt = body | {"action": refund(100.0)["action"], "kind": " Approval", "unknowns": None}
    again = shop.bot.submit(respelt, expect=200)
    assert (again["id"], again["status"]) == (card_id, "approved")


def test_a_key_reused_for_another_body_is_a_conflict(shop):
    card_id = shop.waiting(refund(key="ticket-1"))
    problem = shop.bot.submit(refund(101, key="ticket-1"), expect=409)
    assert (problem["code"], problem["state"]["id"]) == ("key_reused", card_id)
    assert "action" in problem["differs"]
    assert shop.site.agent("other", ["production"]).submit(refund(key="ticket-1"))["id"] != card_id


def test_cards_are_listed_by_the_start_of_their_key_and_by_whether_they_are_open(site):
    agent = site.agent()
    ids = {key: agent.submit({"key": key, "action": {"tool": "t"}})["id"] for key in ("a%1", "a%2", "A%3", "ab4")}
    agent.withdraw(ids["a%2"])

    def keys(**query):
        return sorted(each["card"]["key"] for each in agent.get("cards", key_prefix="a%", **query)["results"])

    assert (keys(), keys(open="true"), keys(open="false")) == (["a%1", "a%2"], ["a%1"], ["a%2"])


def test_numbers_come_back_digit_for_digit(site):
    agent, args = site.agent(), '{"id":9007199254740993,"price":0.10000000000000000001,"huge":1' + "0" * 40 + "}"
    card_id = send(agent, '{"action":{"tool":"t","args":' + args + "}}").json()["id"]
    assert args in agent.http.get(f"/api/v1/cards/{card_id}").text


@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded", "text/plain", ""])
def test_a_body_is_json_whatever_it_is_called(site, content_type):
    raw = "\ufeff" + json.dumps(plain_card(), indent=1).replace("\n", "\r\n")
    assert send(site.agent(), raw, **{"Content-Type": content_type, "Accept": "text/html"}).status_code == 201


@pytest.mark.parametrize(
    ("raw", "pointer", "cause"),
    [
        (b"", "", "Not JSON"),
        (b"[]", "", "object"),
        (b"\xff\xfe{\x00}\x00", "", "UTF-8"),
        (b"{}", "/action", "required"),
        (b'{"action":{"tool":"t"},"args":{}}', "/args", "inside 'action'"),
        (b'{"action":{"tool":"t"},"evidence":"Saw it"}', "/evidence", "'summary'"),
        (b'{"action":{"tool":"t"},"unknown":["x"]}', "/unknown", "'unknowns'"),
        (b'{"action":{"tool":"t","args":{"a":1,"a":2}}}', "/action/args/a", "Duplicate"),
        (b'{"action":{"tool":"t","args":{"a":NaN}}}', "/action/args/a", "NaN"),
        (b'{"action":{"tool":"t","args":{"a":"\\u0000"}}}', "/action/args/a", "NUL"),
        (b'{"action":{"tool":"t","args":{"\\ud800":1}}}', "/action/args", "surrogate"),
        (b'{"action":{"tool":"t"},"expires_in":"soon"}', "/expires_in", "90s"),
        (b"[" * 100_000, "", "32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "body",
)
def test_a_malformed_card_names_the_field_and_the_cause_and_stores_nothing(site, raw, pointer, cause):
    response = send(site.agent(), raw)
    assert (response.status_code, response.headers["Content-Type"]) == (400, "application/problem+json")
    [error] = response.json()["errors"]
    assert error["pointer"] == pointer
    assert cause in error["detail"]
    assert not Content.objects.exists()


def test_a_failure_midway_leaves_nothing_half_written(shop, monkeypatch):
    monkeypatch.setattr("approvals.cards.storage._store_blocks", lambda *_args: 1 / 0)
    assert shop.bot.submit(refund(), expect=500)["code"] == "server_error"
    assert [Card.objects.count(), Content.objects.count(), Event.objects.exclude(card=None).count()] == [0, 0, 0]


def test_a_body_over_the_limit_is_413(site):
    assert send(site.agent(), b" " * (2**20 + 1)).json()["code"] == "body_too_large"


def test_open_cards_are_limited_until_one_closes(shop, settings):
    settings.MAX_OPEN_CARDS = 1
    card_id = shop.waiting()
    response = send(shop.bot, json.dumps(note()))
    assert (response.status_code, response.json()["code"]) == (429, "too_many_open_cards")
    assert int(response.headers["Retry-After"]) > 0
    shop.bot.withdraw(card_id)
    shop.bot.submit(note())


def test_writes_are_limited_by_the_minute_and_reads_are_not(shop, settings, time_machine):
    time_machine.move_to("2040-01-01T00:00:20Z", tick=False)
    settings.WRITES_PER_MINUTE = 2
    card_id, _second = shop.waiting(), shop.waiting()
    response = send(shop.bot, json.dumps(note()))
    assert (response.json()["code"], response.headers["Retry-After"]) == ("too_many_writes", "40")
    assert shop.status(card_id) == "requires_approval"
    time_machine.shift(40)
    shop.bot.submit(note())


def test_a_revision_voids_the_approval_and_a_refresh_keeps_it(shop, clock):
    card_id = shop.approved(refund(evidence=[charges(version="v1")]))
    before = shop.bot.read(card_id)
    clock.advance("1m")
    refreshed = shop.bot.revise(card_id, refund(evidence=[charges(version="v1")]))
    assert [refreshed[name] for name in ("status", "digest", "valid_until")] == [
        before[name] for name in ("status", "digest", "valid_until")
    ]
    revised = shop.bot.revise(card_id, refund(evidence=[charges(version="v2")]))
    assert (revised["status"], revised["approvals_needed"][0]["have"]) == ("requires_approval", 0)
    assert revised["digest"] != before["digest"]


def test_evidence_ages_and_then_sends_the_card_back(shop, clock):
    card_id = shop.waiting(refund(evidence=[charges(max_age="8m")]))
    seen = []
    for wait in ("1m", "6m", "2m"):
        clock.advance(wait)
        state = shop.bot.read(card_id)
        seen.append((state["evidence"][0]["freshness"], state["status"]))
    assert seen == [("fresh", "requires_approval"), ("aging", "requires_approval"), ("stale", "needs_evidence")]


def test_a_withdrawn_card_is_closed_and_escalates_no_more(shop, clock):
    card_id = shop.waiting(refund(900))
    assert send(shop.bot, b"", f"cards/{card_id}/withdraw").json()["status"] == "withdrawn"
    clock.advance("2d")
    assert shop.event_types(card_id)[-1] == "withdrawn"
    assert shop.bot.revise(card_id, refund(), expect=409)["code"] == "card_closed"


def test_a_rejected_action_is_never_automatic_however_often_it_returns(shop):
    shop.ada.decide(shop.waiting(note()), "stop", reason="Not this customer")
    for _ in range(20):
        state = shop.bot.submit(note())
        assert (state["status"], "previously_rejected" in codes(state)) == ("requires_approval", True)
    assert "Not this customer" in state["message"]


def test_a_list_is_filtered_paged_and_newest_first(shop, monkeypatch):
    monkeypatch.setattr(views, "CARDS_PER_PAGE", 2)
    card_ids = [shop.waiting(refund(order=order, run="night & day", key=f"k{order}")) for order in range(5)]
    automatic = shop.waiting(note())
    shop.site.agent("other", ["production"]).submit(refund(run="night & day"))

    page, found = shop.bot.get("cards/", run="night & day"), []
    while found.extend(state["id"] for state in page["results"]) or page["next"]:
        page = shop.bot.http.get(page["next"]).json()
    assert found == card_ids[::-1]
    assert [state["id"] for state in shop.bot.get("cards", key="k3")["results"]] == [card_ids[3]]
    assert [state["id"] for state in shop.bot.get("cards", status="AUTO_CANDIDATE")["results"]] == [automatic]


def test_a_page_of_large_cards_ends_at_its_size(shop):
    card_ids = [shop.waiting(note("é" * 400_000, order)) for order in range(5)]

    pages = [shop.bot.http.get("/api/v1/cards")]
    while following := pages[-1].json()["next"]:
        pages.append(shop.bot.http.get(following))

    assert [[state["id"] for state in page.json()["results"]] for page in pages] == [
        card_ids[:2:-1],
        card_ids[2:0:-1],
        card_ids[:1],
    ]
    assert max(len(page.content) for page in pages) < views.BYTES_PER_PAGE


def test_a_page_counts_a_cards_records_and_holds_at_least_one_card(shop, monkeypatch):
    monkeypatch.setattr(views, "BYTES_PER_PAGE", 20_000)
    older, reported = shop.waiting(), shop.admitted(refund(order=8))
    shop.bot.report(reported, detail="x" * 30_000)

    first = shop.bot.get("cards")
    second = shop.bot.http.get(first["next"]).json()

    assert [[state["id"] for state in page["results"]] for page in (first, second)] == [[reported], [older]]
    assert second["next"] is None


def test_an_agents_observations_of_a_card_have_a_size_together(shop):
    path = f"cards/{shop.admitted()}/observations"

    def seen(summary):
        return {"effect": "still_unknown", "summary": summary, "evidence": [charges()]}

    for _ in range(2):
        shop.bot.post(path, seen("x" * 900_000))

    assert shop.bot.post(path, seen("x" * 900_000), expect=400)["code"] == "too_many_observations"
    assert len(shop.bot.post(path, seen("Still nothing"))["observations"]) == 3


def test_a_list_by_status_does_not_wait_for_the_sweep(shop, clock):
    card_id = shop.waiting()
    clock.advance("5h")
    assert [state["id"] for state in shop.bot.get("cards", status="expired")["results"]] == [card_id]


def test_a_list_leaves_what_is_too_much_to_the_sweep(shop, clock, monkeypatch):
    monkeypatch.setattr(sweep, "_SECONDS_IN_A_REQUEST", -1)
    for order in range(3):
        shop.waiting(refund(order=order))
    clock.advance("5h")

    assert len(shop.bot.get("cards", status="expired")["results"]) == 1
    assert {state["status"] for state in shop.bot.get("cards")["results"]} == {"expired"}


def test_the_timeline_is_paged_oldest_first(shop, monkeypatch):
    monkeypatch.setattr(views, "EVENTS_PER_PAGE", 3)
    events = shop.bot.events(shop.admitted())
    assert [(each["seq"], each["type"], each["actor"]) for each in events] == [
        (1, "submitted", "bot"),
        (2, "routed", None),
        (3, "decided", "ada"),
        (4, "admitted", "bot"),
    ]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("wait=301", "300"),
        ("wait=nan", "finite"),
        ("wiat=1", "'wait'"),
        ("wait=1&wait=2", "twice"),
        ("after=%00", "NUL"),
    ],
)
def test_a_bad_query_names_its_cause(shop, query, cause):
    response = shop.bot.http.get(f"/api/v1/cards/{shop.waiting()}?{query}")
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)
