// Marks a deliberate second use of a form, since the server treats one that arrives twice with the same values as a
// single submission. It also keeps a page usable when its sign-in ends.

function markNewUse(form) {
  const field = form.querySelector("[name=form_use]") ?? form.appendChild(document.createElement("input"));
  Object.assign(field, { type: "hidden", name: "form_use", value: crypto.getRandomValues(new Uint32Array(2)).join("-") });
}

// Sending a form again after coming back to its page is deliberate.
addEventListener("pageshow", ({ persisted }) => {
  const cameBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (cameBack) document.querySelectorAll("form[method=post]").forEach(markNewUse);
});

// So is sending it again after its answer has been shown.
document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr, successful } }) => {
  if (successful && elt.matches("form") && !xhr.getResponseHeader("HX-Redirect")) markNewUse(elt);
});

// If this page answered a form, Back would ask to send that again. Replacing its history entry makes it a plain address.
const forgetForm = () => history.replaceState(history.state, "", location.href);
document.addEventListener("submit", forgetForm);
document.addEventListener("click", ({ target }) => target.closest("a[href]:not([href^='#'], [target])") && forgetForm());

const notice = document.getElementById("sign-in-ended");

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!["submit", "click"].includes(detail.triggeringEvent?.type)) detail.headers["Secondkey-Background"] = "true";
});

document.addEventListener("htmx:responseError", ({ detail }) => {
  if (notice && detail.xhr.status === 401) notice.hidden = false;
  if (detail.xhr.status === 403) takeNewToken();
});

// Signing in again, in any tab, replaces the CSRF cookie. If it is the same person, the forms here take the new token.
const csrfCookie = () => document.cookie.match(/csrftoken=(\w+)/)?.[1];
let knownCookie = csrfCookie();

async function takeNewToken() {
  const cookie = csrfCookie();
  if (!notice || cookie === knownCookie) return;
  const answer = await fetch(notice.dataset.url, { redirect: "error" }).then((response) => response.json()).catch(() => null);
  if (!answer) return;
  notice.hidden = answer.person === notice.dataset.person;
  if (!notice.hidden) return;
  knownCookie = cookie;
  for (const field of document.querySelectorAll("[name=csrfmiddlewaretoken]")) field.value = answer.token;
}

addEventListener("focus", takeNewToken);
document.addEventListener("visibilitychange", takeNewToken);
