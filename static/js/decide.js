// The decision bar: a pause before a new card can be approved, drafts that outlive a reload, and lost requests.

const SETTLE = 600;
const DRAFTED = ".decide textarea, .argument :is(input, textarea, select)";
const draftFields = () => document.querySelectorAll(DRAFTED);
// An edit belongs to the revision on which it was begun.
const draftKey = (field) => `secondkey:draft:${location.pathname}:${field.form.dataset.drafts ?? ""}:${field.id}`;
let settling;

// The second half of a double click, or a key meant for another window, must not approve a card that nobody has read.
function settle() {
  const bar = document.querySelector(".decide");
  const hold = (held) => {
    bar.toggleAttribute("data-settling", held);
    bar.querySelector(".lead")?.toggleAttribute("disabled", held);
  };
  hold(true);
  clearTimeout(settling);
  settling = setTimeout(hold, SETTLE, false);
}

const firstArgument = () => document.querySelector(".argument > :is(input, textarea, select)");

function showTerm() {
  const term = document.getElementById("term");
  if (term) term.textContent = document.getElementById("approve-valid_for").selectedOptions[0].text;
}

function begin() {
  settle();
  for (const field of draftFields()) field.value = sessionStorage.getItem(draftKey(field)) ?? field.value;
  showTerm();
  const invalid = document.querySelector('.card [aria-invalid="true"]');
  // Only one form can be open, and during the swap the old one still was.
  invalid?.closest("details")?.setAttribute("open", "");
  // With focus on the card, the arrow keys scroll it.
  (invalid ?? firstArgument() ?? document.querySelector(".card > article")).focus();
}

document.addEventListener("input", ({ target }) => {
  if (target.matches(DRAFTED)) sessionStorage.setItem(draftKey(target), target.value);
  if (target.name === "valid_for") showTerm();
});

document.addEventListener("click", (event) => {
  const details = event.target.closest(".decide summary")?.parentElement;
  if (!details || details.open) return;
  // Opened here, not by the browser a moment later, so that the very next key lands in the field.
  event.preventDefault();
  details.open = true;
  details.querySelector("textarea, [name=uses]").focus();
});

document.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("form.panel :is(textarea, input), .argument *");
  if (sends) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  // A browser would submit the form, and so approve or choose.
  if (event.key === "Enter" && event.target.matches("#acknowledged, [form=lead]:not(textarea, button)")) event.preventDefault();
});

document.addEventListener("decided", () => draftFields().forEach((field) => sessionStorage.removeItem(draftKey(field))));

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // A refused decision comes back as the card, with the reason.
  if (detail.xhr.getResponseHeader("HX-Retarget") === "#card") Object.assign(detail, { shouldSwap: true, isError: false });
});

for (const failure of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(failure, ({ target }) => {
    if (target.closest(".decide")) document.getElementById("decision-lost").hidden = false;
  });
}

document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "card" && begin());
document.addEventListener("visibilitychange", settle);
begin();
