// What every page does: name the reader's time zone, copy snippets, and close what was opened.

document.documentElement.classList.add("scripted");

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `secondkey_zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;

// The server wrote this page before it knew the zone. A reload would lose what is shown only once.
if (document.documentElement.dataset.zone !== zone) {
  const { lang } = document.documentElement;
  for (const time of document.querySelectorAll("time[datetime]")) {
    const at = new Date(time.dateTime);
    const dateStyle = at.toDateString() === new Date().toDateString() ? undefined : "medium";
    time.title = at.toLocaleString(lang, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
    if (!time.dataset.count) time.textContent = at.toLocaleString(lang, { dateStyle, timeStyle: "short", hourCycle: "h23" });
  }
}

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
