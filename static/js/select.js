// Tracks the cards that are selected for a bulk decision, across live updates and from one card's page to the next.

const STORED = "secondkey:selection";
const boxes = () => [...document.querySelectorAll(".pick input")];
const ticked = () => boxes().filter((box) => box.checked);
const stored = () => JSON.parse(sessionStorage.getItem(STORED) ?? "{}");
// Maps each box's id to the card and digest that were on the screen when it was ticked.
let seen = stored();

function store(chosen) {
  seen = Object.fromEntries(chosen.map((box) => [box.id, seen[box.id] ?? box.value]));
  sessionStorage.setItem(STORED, JSON.stringify(seen));
}

function show() {
  store(ticked());
  const all = document.getElementById("select-all");
  if (!all) return;
  const count = ticked().length;
  all.checked = count === boxes().length;
  all.indeterminate = count > 0 && !all.checked;
  document.getElementById("selected-count").textContent = count;
  // A key that is meant for the selection must not approve the open card.
  for (const button of document.querySelectorAll("[data-selected-key]")) button.dataset.key = count ? button.dataset.selectedKey : "";
}

function restore() {
  for (const box of boxes()) box.checked = box.id in seen;
  show();
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "select-all") for (const box of boxes()) box.checked = target.checked;
  if (target.matches("#select-all, .pick input")) show();
});

// A card that was revised after it was ticked is sent as it was seen, so the server skips it and says so.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.id !== "selection") return;
  formData.delete("card");
  for (const box of ticked()) formData.append("card", seen[box.id]);
  // The next page takes over. Cards that it leaves out must not stay ticked, or they would take the keys from the open card.
  sessionStorage.removeItem(STORED);
}, true);

document.addEventListener("htmx:oobAfterSwap", restore);
addEventListener("pageshow", () => {
  seen = stored();
  restore();
});
restore();
