"""Real exports that nobody reads."""

import json
from contextlib import ExitStack, closing

from tests.support.cards import plain_card
from tests.support.process import wait_until
from tests.support.raw_http import RawCaller, credentials

EXPORT = "/history?export=json"


def test_a_third_download_is_refused_on_a_page_until_one_is_cancelled(running, agent):
    # More than the system's buffers take.
    card_ids = {agent.submit(plain_card("large.export", text="x" * 1_000_000))["id"] for _ in range(8)}
    ada, path = running.ada, f"{EXPORT}&tool=large.export"

    with ExitStack() as stalled:
        for _ in range(2):
            download = stalled.enter_context(closing(RawCaller(running.url)))
            assert download.request("GET", path, credentials(ada)).response().status == 200
        refused = ada.http.get(path)
        assert (refused.status_code, "Too many downloads at once" in refused.text) == (429, True)
        assert ada.http.get("/history").status_code == 200

    whole = wait_until(lambda: (response := ada.http.get(path)).status_code == 200 and response, "a free place")
    assert {each["id"] for each in json.loads(whole.text)} == card_ids
    for card_id in card_ids:
        agent.withdraw(card_id)
