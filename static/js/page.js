// What every page does: name the reader's time zone, copy snippets, and close what was opened.

document.documentElement.classList.add("scripted");

const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
document.cookie = `secondkey_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

async function copy(button) {
  const snippet = button.parentElement.querySelector("pre");
  // Selected first, since the clipboard is out of reach on plain HTTP.
  getSelection().selectAllChildren(snippet);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(snippet.textContent);
  button.textContent = button.dataset.copied;
}

function close(details) {
  const hadFocus = details.contains(document.activeElement);
  details.open = false;
  if (hadFocus) details.querySelector("summary").focus();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copied]")) copy(target);
  if (target.matches("[data-close]")) close(target.closest("details"));
  for (const menu of document.querySelectorAll(".top details[open]")) menu.open = menu.contains(target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) document.querySelectorAll("details[data-popup][open]").forEach(close);
});
