// In the matrix's YAML view, this jumps to the line of an error, and asks before unsaved text is lost.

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
