"""Installing the site, and a push from the card's submission to Chromium's notification."""

import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.cards import plain_card
from tests.support.fixtures import CHROMIUM_FLAGS
from tests.support.process import wait_until
from tests.support.programs import require_program
from tests.support.push_stand_in import PushService
from tests.system.browser.reviewer import Reviewer

pytestmark = pytest.mark.faults

# Chromium's own `subscribe` would call its maker's push service.
SUBSCRIBING = """
PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
  const { endpoint, ...keys } = await subscribeAtStandIn(applicationServerKey);
  sessionStorage.subscribed = "yes";
  return { toJSON: () => ({ endpoint, keys }) };
};
PushManager.prototype.getSubscription = async () => (sessionStorage.subscribed ? { unsubscribe() {} } : null);
"""
# Chromium can drop a notification if the list is read while it is being shown, so the test waits for that to end.
NOTE_WHEN_SHOWN = """() => {
  const show = registration.showNotification.bind(registration);
  registration.showNotification = (...all) => show(...all).then(() => (self.wasShown = true));
}"""
SHOWN = "async () => (await registration.getNotifications()).map(({ title, body }) => ({ title, body }))"
# A script cannot tap a notification, and a worker may open a window only after a real tap.
TAP = """async (tag) => {
  const [notification] = await registration.getNotifications({ tag });
  const event = new NotificationEvent("notificationclick", { notification });
  event.waitUntil = () => {};
  return new Promise((resolve) => {
    clients.openWindow = resolve;
    dispatchEvent(event);
  });
}"""
STORED = """async () => JSON.stringify([
  await caches.keys(), await indexedDB.databases(), { ...localStorage }, navigator.serviceWorker.controller,
])"""
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
def phone(browser, tmp_path):
    """A whole Chromium with a profile, since neither the headless shell nor a private window shows notifications."""
    if browser.browser_type.name != "chromium":
        pytest.skip("Only Chromium can be handed a push.")
    with browser.browser_type.launch_persistent_context(
        tmp_path / "profile",
        executable_path=require_program("chromium", "chromium-browser", "google-chrome"),
        args=[*CHROMIUM_FLAGS, NO_OTHER_HOST],
        viewport={"width": 390, "height": 844},
        permissions=["notifications"],
    ) as context:
        yield context


@pytest.fixture
def service():
    with closing(PushService()) as service:
        yield service


def test_the_site_installs_and_a_push_is_shown_and_opens_its_card(phone, service, make_server):
    server = make_server(SECONDKEY_PUSH_PRIVATE_ORIGINS=service.origin).start()
    page, robot, subscribers, registrations = phone.pages[0], server.agent(), [], []

    def subscribe(key):
        subscribers.append(service.subscribe(key))
        return subscribers[-1].fields

    phone.expose_function("subscribeAtStandIn", subscribe)
    phone.add_init_script(SUBSCRIBING)
    devtools = phone.new_cdp_session(page)
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")
    with Reviewer(page, server.url) as ada:
        ada.share_session(server.person("ada"))
        page.goto(f"{server.url}/accounts/notices")
        assert devtools.send("Page.getInstallabilityErrors")["installabilityErrors"] == []
        assert phone.service_workers == []

        page.get_by_role("button", name="Turn on for this device").click()
        expect(page.locator("#this-device")).to_be_visible()
        expect(page.locator("#no-push")).to_be_hidden()
        expect(page.locator("#push-on")).to_be_hidden()
        [subscriber], [worker] = subscribers, phone.service_workers
        card = robot.submit(plain_card("pay", to="Jo Bloggs"))
        wait_until(lambda: any("New card" in each for each in subscriber.messages), "the push")

        decrypted = subscriber.messages[-1]
        [target] = {each["registrationId"] for each in registrations if each["scopeURL"].startswith(server.url)}
        worker.evaluate(NOTE_WHEN_SHOWN)
        message = {"origin": server.url, "registrationId": target, "data": decrypted}
        devtools.send("ServiceWorker.deliverPushMessage", message)
        wait_until(lambda: worker.evaluate("self.wasShown"), "the notification")
        title = "New card: robot wants pay in default"
        assert worker.evaluate(SHOWN) == [{"title": title, "body": json.loads(decrypted)["body"]}]

        opened = worker.evaluate(TAP, f"/cards/{card['id']}")
        assert opened == f"{server.url}/cards/{card['id']}"
        assert "no-store" in page.goto(opened).headers["cache-control"]
        ada.sees("Jo Bloggs")
        assert page.evaluate(STORED) == "[[],[],{},null]"

        page.goto(f"{server.url}/accounts/logout/")
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/accounts/login/**")
        assert server.query("SELECT 1 FROM approvals_device") == []
        assert page.evaluate("async () => (await navigator.serviceWorker.getRegistrations()).length") == 0
