// Runs on every page. It reports the reader's time zone, drops other people's drafts, copies snippets, sends a form on
// Ctrl+Enter and closes popups.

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

// Drafts and ticks are kept in the tab. They belong to one person, and end when anyone signs out in this browser.
const OWNER = "secondkey:owner";
const SIGN_OUT = "secondkey:sign-out";

function dropForeignDrafts() {
  const person = document.querySelector(".account > summary")?.textContent;
  const owner = JSON.parse(sessionStorage.getItem(OWNER) ?? "{}");
  // A page that names nobody, such as the sign-in page, leaves the drafts to whoever had them.
  const now = JSON.stringify({ person: person ?? owner.person, signOut: localStorage.getItem(SIGN_OUT) });
  if (now === JSON.stringify(owner)) return;
  sessionStorage.clear();
  sessionStorage.setItem(OWNER, now);
  document.dispatchEvent(new Event("drafts-ended"));
}

document.addEventListener("submit", ({ target }) => {
  if (!target.matches('[action$="/logout/"]')) return;
  localStorage.setItem(SIGN_OUT, Math.random());
  dropForeignDrafts();
});
addEventListener("storage", ({ key }) => key === SIGN_OUT && dropForeignDrafts());
dropForeignDrafts();

async function copy(button) {
  const snippet = button.parentElement.querySelector("pre");
  // The text is selected first, since the clipboard is out of reach on plain HTTP.
  getSelection().selectAllChildren(snippet);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(snippet.textContent);
  button.textContent = button.dataset.copied;
}

function close(details) {
  const hadFocus = details.contains(document.activeElement);
  details.open = false;
  if (hadFocus) details.querySelector("summary").focus();
  const outer = details.parentElement.closest("details[data-popup][open]");
  if (outer) close(outer);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copied]")) copy(target);
  if (target.matches("[data-close]")) close(target.closest("details"));
  for (const menu of document.querySelectorAll(".top details[open], #more[open]:not(:has(details[open]))")) menu.open = menu.contains(target);
});

// The panel's own button comes first: "And again" shares its form with "Approve once".
function sendByKey(field) {
  const own = field.closest(".panel")?.querySelector("button.primary");
  (own ?? [...field.form.elements].find((control) => control.matches("button.primary")))?.click();
}

document.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing;
  if (sends && event.target.matches(":is(.decide .panel, .editing, #bulk, #add-comment) :is(textarea, input, select)")) {
    event.preventDefault();
    if (!event.repeat) sendByKey(event.target);
  }
  if (event.key === "Escape" && !event.isComposing) document.querySelectorAll("details[data-popup][open]").forEach(close);
});
