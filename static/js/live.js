// Listens for news with one long request at a time, and says so when it cannot.

const WAIT_SECONDS = 25;
const BREATH = 100;
const RETRY = 2000;
const live = document.getElementById("live");
let failing = false;
let deciding = false;
let next;

// A hidden tab holds no request, since a browser allows only six to one server.
function listen(delay = 0) {
  clearTimeout(next);
  htmx.trigger(live, "htmx:abort");
  if (!document.hidden && !deciding) next = setTimeout(() => htmx.trigger(live, "listen"), delay);
}

function heard({ detail: { xhr } }) {
  failing = xhr.status !== 200 && xhr.status !== 204;
  live.hidden = failing;
  document.getElementById("signed-out").hidden = xhr.status !== 401;
  document.getElementById("live-lost").hidden = !failing || xhr.status === 401;
  // Once htmx has let go of this request.
  queueMicrotask(() => listen(failing ? RETRY : BREATH));
}

// After a failure the answer is wanted at once, to take the warning down.
live.addEventListener("htmx:configRequest", ({ detail }) => (detail.parameters.wait = failing ? 0 : WAIT_SECONDS));
for (const ending of ["htmx:afterOnLoad", "htmx:sendError", "htmx:timeout"]) live.addEventListener(ending, heard);

// One's own decision is no news.
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr } }) => {
  if (!target.closest(".decide")) return;
  deciding = true;
  listen();
  xhr.addEventListener("loadend", () => {
    deciding = xhr.getResponseHeader("HX-Redirect") !== null;
    listen(BREATH);
  });
});

document.addEventListener("visibilitychange", () => listen());
addEventListener("pageshow", () => {
  deciding = false;
  listen();
});
