// Listens for news with one long request at a time, and says so when it cannot.

const WAIT_SECONDS = 25;
const PATIENCE = (WAIT_SECONDS + 10) * 1000;
const BREATH = 100;
const LONGEST_BREATH = 2000;
const RETRY = 1500;
const live = document.getElementById("live");
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let listening = new AbortController();

async function ask(wait, signal) {
  const query = new URLSearchParams({ wait });
  for (const { name, value } of document.querySelectorAll(".seen")) query.set(name, value);
  try {
    const response = await fetch(`${live.dataset.url}?${query}`, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]),
      // A proxy's own sign-in page is no news.
      redirect: "error",
    });
    const replacement = response.headers.get("Secondkey-Replace-With");
    return { ok: response.ok, status: response.status, html: await response.text(), replacement };
  } catch {
    return { ok: false };
  }
}

// The content goes first, in case the new page is slow or never comes.
function leaveErasedCard(address) {
  for (const part of document.querySelectorAll("#card > article, #queue")) part.replaceChildren();
  // With a fragment in the present address, a browser might only scroll.
  history.replaceState(null, "", address);
  location.replace(address);
}

async function listen(signal) {
  let breath = BREATH;
  // After a failure the answer is wanted at once, to take the warning down.
  for (let wait = live.hidden ? 0 : WAIT_SECONDS; !signal.aborted; ) {
    const asked = performance.now();
    const { ok, status, html, replacement } = await ask(wait, signal);
    if (replacement) return leaveErasedCard(replacement);
    // Some browsers fail the open request as soon as a link is followed, which is no loss to announce.
    if (!ok) await sleep(RETRY);
    // Replacing a link between press and release would swallow the click.
    while (document.querySelector("#queue :is(a, label, button):active, #rest a:active")) await sleep(BREATH);
    if (signal.aborted) return;
    live.hidden = !ok;
    document.getElementById("signed-out").hidden = status !== 401;
    document.getElementById("live-lost").hidden = ok || status === 401;
    if (ok && html) htmx.swap(live, html, { swapStyle: "none" });
    wait = ok ? WAIT_SECONDS : 0;
    // While there is news as soon as it is asked for, it is asked for less and less often, and so comes merged.
    breath = html && performance.now() - asked < LONGEST_BREATH ? Math.min(2 * breath, LONGEST_BREATH) : BREATH;
    await sleep(breath);
  }
}

// A hidden tab holds no request, since a browser allows only six to one server.
function restart() {
  listening.abort();
  listening = new AbortController();
  if (!document.hidden) listen(listening.signal);
}

// One's own decision is no news.
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr } }) => {
  if (!target.closest(".decide")) return;
  listening.abort();
  xhr.addEventListener("loadend", () => xhr.getResponseHeader("HX-Redirect") || restart());
});

document.addEventListener("visibilitychange", restart);
addEventListener("pageshow", restart);
