// Keeps the banners current on a page that has no queue. One with a queue hears of them in live.js.

const WAIT_SECONDS = 25;
const RETRY = 3000;
const banners = document.getElementById("banners");
let listening = new AbortController();

async function listen(signal) {
  while (!signal.aborted) {
    const query = new URLSearchParams({ wait: WAIT_SECONDS, seen: banners.dataset.seen });
    try {
      const patience = AbortSignal.timeout((WAIT_SECONDS + 10) * 1000);
      const response = await fetch(`${banners.dataset.url}?${query}`, { signal: AbortSignal.any([signal, patience]), redirect: "error" });
      if (response.status === 401) document.getElementById("sign-in-ended").hidden = false;
      if (response.status === 204) continue;
      const seen = response.headers.get("Secondkey-Seen");
      if (seen) {
        banners.innerHTML = await response.text();
        banners.dataset.seen = seen;
        continue;
      }
    } catch {
      // Tried again below.
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
}

// A hidden tab holds no request, since a browser allows only six to one server.
function restart() {
  listening.abort();
  listening = new AbortController();
  if (!document.hidden) listen(listening.signal);
}

if (!document.getElementById("live")) {
  document.addEventListener("visibilitychange", restart);
  addEventListener("pageshow", restart);
}
