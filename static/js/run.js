// Ticks all of a run's rows or none, and notes which ticks the server's latest statement has counted.

const boxes = [...document.querySelectorAll("#steps [name=card]")];
const sent = new WeakMap();

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.tick) return;
  for (const box of boxes) box.checked = target.dataset.tick === "all";
  target.dispatchEvent(new Event("change", { bubbles: true }));
});

document.addEventListener("htmx:beforeRequest", ({ detail: { xhr } }) => sent.set(xhr, boxes.map((box) => box.checked)));

// Hundreds of decisions take some seconds.
const sending = document.getElementById("sending");
sending?.closest("form").addEventListener("submit", ({ submitter }) => (sending.hidden = !submitter?.matches(".primary")));
addEventListener("pageshow", () => sending?.toggleAttribute("hidden", true));

// The style sheet hides the statement while any box differs from its default.
document.addEventListener("htmx:afterSwap", ({ target, detail: { xhr } }) => {
  if (target.id === "statement") sent.get(xhr).forEach((checked, index) => (boxes[index].defaultChecked = checked));
});
