// A form marked data-passkey asks its own address for a challenge, has a passkey answer it, and sends the answer.

// Browsers bind a passkey to a host's name, so an IP address cannot have one.
const hasName = !/^[\d.]+$|:/.test(location.hostname);
const canWork = Boolean(window.PublicKeyCredential) && hasName;

async function answer(form) {
  const body = new FormData(form);
  body.set("step", "challenge");
  const response = await fetch(form.action, { method: "POST", body });
  if (response.redirected) return location.assign(response.url);
  const { create, get } = await response.json();
  const credential = await (create ? webauthnJSON.create(create) : webauthnJSON.get(get));
  form.elements.credential.value = JSON.stringify(credential);
  form.submit();
}

for (const form of document.querySelectorAll("form[data-passkey]")) {
  const failure = form.querySelector("[data-failure]");
  const button = form.querySelector("button");
  form.hidden = !canWork;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    failure.hidden = button.disabled = true;
    await answer(form).catch(() => (failure.hidden = false));
    button.disabled = false;
  });
}

for (const note of document.querySelectorAll("[data-without-passkeys]")) note.hidden = canWork;
