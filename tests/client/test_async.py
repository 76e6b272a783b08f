import asyncio
import secrets

import anyio
import pytest
import secondkey_client as client
from secondkey_client import Secondkey

from tests.client.scripted import TOKEN, drop, hang, reply, trickle
from tests.support.process import wait_until


@pytest.fixture(scope="module")
def ada(starter_server):
    return starter_server.person("ada")


@pytest.fixture
def robot(starter_server):
    return starter_server.agent(f"robot-{secrets.token_hex(3)}")


@pytest.fixture
def sk(starter_server, robot):
    return Secondkey(starter_server.url, robot.token)


def test_many_calls_wait_at_once_and_each_runs(sk, ada):
    async def main():
        waiting = asyncio.Queue()

        async def note(card):
            if card.status == "requires_approval":
                await waiting.put(card.id)

        @sk.guard(on_state=note)
        async def double(number):
            return 2 * number

        calls = asyncio.gather(*map(double, range(10)))
        for card_id in [await waiting.get() for _ in range(10)]:
            await asyncio.to_thread(ada.decide, card_id, "approve", acknowledged=True)
        return await calls

    assert asyncio.run(main()) == list(range(0, 20, 2))


def test_a_review_a_choice_and_the_calls_by_id_have_async_forms(sk, ada):
    def answer(decision, **fields):
        return lambda card: card.status == "requires_approval" and ada.decide(card.id, decision, **fields)

    async def main():
        review = await sk.areview("The backup is whole", on_state=answer("accept"))
        options = [{"id": name, "label": name} for name in ("red", "blue")]
        chosen = await sk.achoose(options, on_state=answer("choose", option="blue"))
        card = await sk.action("write", {"n": secrets.token_hex(4)}).asubmit()
        await sk.arevise(card.id, title="Mended")
        return review.status, chosen, (await sk.aread(card.id)).data["card"]["title"]

    assert asyncio.run(main()) == ("answered", "blue", "Mended")


def test_a_wait_cancelled_under_anyio_withdraws_its_card(sk, robot):
    async def main():
        with anyio.CancelScope() as scope:
            async with sk.action("write", on_state=lambda card: scope.cancel()):
                pytest.fail("The body ran.")

    asyncio.run(main())
    wait_until(lambda: robot.get("cards", status="withdrawn")["results"], "the withdrawal")


def test_a_body_cancelled_under_anyio_is_reported_unknown(sk, robot, ada):
    def approve(card):
        if card.status == "requires_approval":
            ada.decide(card.id, "approve", acknowledged=True)

    async def main():
        with anyio.CancelScope() as scope:
            async with sk.action("write", {"n": secrets.token_hex(4)}, on_state=approve):
                scope.cancel()
                await asyncio.sleep(60)

    asyncio.run(main())
    assert wait_until(lambda: robot.get("cards")["results"][0]["outcome"], "the report")["result"] == "unknown"


def test_a_card_over_the_limit_is_named(sk):
    with pytest.raises(client.InvalidRequest, match="limit"):
        asyncio.run(sk.action("write", {"text": "x" * 8_000_000}).aadmit())


@pytest.mark.parametrize("fault", [drop, hang, trickle, reply("<html>"), reply("{}", Content_Length=9), reply("", 302)])
def test_a_broken_preflight_admits_nothing(scripted, fault):
    scripted.script(preflight=fault)
    with pytest.raises(client.Unavailable):
        asyncio.run(Secondkey(scripted.url, TOKEN, request_timeout=0.3, retry_for=0).action("write").aadmit())


def test_an_async_callback_is_refused_by_a_blocking_call(scripted):
    async def read():
        return []

    pending = read()
    with pytest.raises(TypeError, match="async"):
        Secondkey(scripted.url, TOKEN).action("write", read_evidence=lambda: pending).admit()
    pending.close()
