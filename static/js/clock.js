// Keeps ages and countdowns current. It goes by the server's clock, since the reader's may be wrong.

const SOON_MS = 10 * 60_000;
const units = JSON.parse(document.getElementById("time-units").textContent);
const skew = Date.parse(document.querySelector("[data-now]").dataset.now) - Date.now();

// This rounds in the same way as approvals/display/wording/times.py.
function span(milliseconds) {
  const total = Math.max(0, Math.floor(milliseconds / 1000));
  const [days, hours, minutes] = [total / 86400, (total / 3600) % 24, (total / 60) % 60].map(Math.floor);
  const format = (unit, count) => units[unit].replace("%d", count);
  if (days) return format("days", days) + (hours ? ` ${format("hours", hours)}` : "");
  if (hours) return format("hours", hours) + (minutes ? ` ${format("minutes", minutes)}` : "");
  return minutes ? format("minutes", minutes) : format("seconds", total);
}

function tick() {
  const now = Date.now() + skew;
  for (const time of document.querySelectorAll("time[data-count]")) {
    const ahead = Date.parse(time.dateTime) - now;
    const down = time.dataset.count === "down";
    const text = span(down ? ahead : -ahead);
    if (time.textContent !== text) time.textContent = text;
    time.toggleAttribute("data-soon", down && ahead < SOON_MS);
  }
  for (const gauge of document.querySelectorAll("[data-stale-at]")) {
    const left = Date.parse(gauge.dataset.staleAt) - now;
    gauge.dataset.state = left < 0 ? "stale" : now >= Date.parse(gauge.dataset.agingAt) ? "aging" : "fresh";
    gauge.querySelector("progress").value = Math.max(0, left / 1000);
  }
}

tick();
setInterval(tick, 1000);
document.addEventListener("htmx:afterSettle", tick);
