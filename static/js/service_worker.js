// Shows each push, and opens its page on a tap. Its scope is this folder, so it sees no page and can cache no card.

addEventListener("install", () => skipWaiting());

addEventListener("push", (event) => {
  const { title, body, path } = event.data.json();
  // With the page as its tag, a reminder replaces the earlier notice of the same card.
  const options = { body, data: path, tag: path, renotify: true, icon: "../icons/192.png", badge: "../icons/badge.png" };
  event.waitUntil(registration.showNotification(title, options));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(new URL(event.notification.data, location.origin).href));
});

// It never sends an open window elsewhere, since a half-written decision may be in it.
async function show(url) {
  const windows = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const showing = windows.find((each) => each.url === url);
  await (showing ? showing.focus() : clients.openWindow(url));
}
