// Single-key shortcuts. Each presses the control that names it in data-key, so a key can do nothing that a click cannot.

const OFF = "secondkey:keys-off";
const toggle = document.getElementById("keys-on");

function applyPreference() {
  toggle.checked = !localStorage.getItem(OFF);
  document.querySelectorAll(":is(.button, .search-link) kbd").forEach((hint) => (hint.hidden = !toggle.checked));
}

function move(step) {
  const items = [...document.querySelectorAll(".item")];
  const current = items.findIndex((item) => item.hasAttribute("aria-current"));
  items[current < 0 ? 0 : current + step]?.click();
}

function isBusy(target) {
  // An open form counts, so that words typed beside its field are not taken for commands.
  return target.matches("textarea, select, input:not(#acknowledged, [name=option], #queue *)") || document.querySelector(".decide details[open]:not(#more), :popover-open");
}

document.addEventListener("keydown", (event) => {
  if (!toggle.checked || event.repeat || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isBusy(event.target) || document.querySelector("[data-settling]")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (control) control.click();
  else if (event.key === "j") move(1);
  else if (event.key === "k") move(-1);
  else return;
  event.preventDefault();
});

toggle.addEventListener("change", () => {
  if (toggle.checked) localStorage.removeItem(OFF);
  else localStorage.setItem(OFF, "1");
  applyPreference();
});

applyPreference();
document.addEventListener("htmx:afterSettle", applyPreference);
document.querySelector(".item[aria-current]")?.scrollIntoView({ block: "nearest" });
