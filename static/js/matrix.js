// The YAML view: go to the line of a fault, and ask before unsaved text is left behind.

const box = document.querySelector("textarea[name=source]");
let saving = false;

box.form.addEventListener("submit", () => (saving = true));
addEventListener("beforeunload", (event) => {
  if (!saving && box.value !== box.defaultValue) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-line]")) return;
  const lines = box.value.split("\n");
  const index = Math.min(Number(target.dataset.line), lines.length) - 1;
  const start = lines.slice(0, index).reduce((length, line) => length + line.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + lines[index].length);
  box.scrollTop = (box.scrollHeight * index) / lines.length - box.clientHeight / 2;
});
