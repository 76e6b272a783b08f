// Counts the waiting cards in the tab's title, and notifies the reader of new ones while the page has no focus.

const POLL_MS = 15_000;
const QUIET_MS = 2 * 60_000;
const button = document.getElementById("desktop");
const title = document.title;
let known = null;

const isElsewhere = () => document.hidden || !document.hasFocus();
const isOn = () => window.Notification?.permission === "granted" && localStorage.desktopNotices === "on";

function count(cards) {
  document.title = cards ? `(${cards}) ${title}` : title;
}

function countTheQueue() {
  count(Number(document.querySelector("#tab-mine b")?.textContent.replace(/\D/g, "")));
}

function drawButton() {
  // A browser allows notifications only over HTTPS and on localhost.
  button.hidden = !window.Notification || !isSecureContext || Notification.permission === "denied";
  button.textContent = isOn() ? button.dataset.on : button.dataset.off;
}

// Returns false during the quiet period after the last notification, which all tabs share.
function notify({ title, body }) {
  if (Math.abs(Date.now() - Number(localStorage.desktopNoticeAt ?? 0)) < QUIET_MS) return false;
  localStorage.desktopNoticeAt = Date.now();
  const notification = new Notification(title, { body, tag: "secondkey", renotify: true });
  // It leaves the page as it is, since a half-written decision may be on it.
  notification.onclick = () => {
    focus();
    notification.close();
  };
  return true;
}

// A browser that also gets push would otherwise tell of each card twice.
async function showsARecentPush() {
  const registrations = (await navigator.serviceWorker?.getRegistrations()) ?? [];
  const shown = await Promise.all(registrations.map((each) => each.getNotifications()));
  return shown.flat().some(({ timestamp }) => Date.now() - timestamp < QUIET_MS);
}

// This polls with short requests, since a hidden tab keeps no long one open.
async function poll() {
  if (!isElsewhere() || !(document.hidden || isOn())) return;
  const answer = await fetch(button.dataset.url, { redirect: "error", signal: AbortSignal.timeout(POLL_MS) })
    .then((response) => response.json())
    .catch(() => null);
  const wasPushed = await showsARecentPush().catch(() => false);
  if (!answer || !isElsewhere()) return;
  count(answer.cards.length);
  const hasNewCards = known && answer.title && isOn() && answer.cards.some((card) => !known.has(card));
  if (!hasNewCards || wasPushed || notify(answer)) known = new Set(answer.cards);
}

button.addEventListener("click", async () => {
  const turnsOn = !isOn() && (await Notification.requestPermission()) === "granted";
  localStorage.desktopNotices = turnsOn ? "on" : "off";
  drawButton();
});

addEventListener("focus", () => {
  // The reader now sees what waits, so the next card begins a new burst.
  known = null;
  localStorage.removeItem("desktopNoticeAt");
});
addEventListener("blur", poll);
document.addEventListener("visibilitychange", poll);
new MutationObserver(countTheQueue).observe(document.getElementById("queue"), { childList: true, subtree: true });
setInterval(poll, POLL_MS);
countTheQueue();
drawButton();
poll();
