// Subscribes this browser to Web Push. Nothing is installed or asked for until the button is pressed.

const form = document.getElementById("devices");
const offer = document.getElementById("push-on");
const button = offer.querySelector("button");
const error = document.getElementById("push-error");

class Refusal extends Error {}

async function post(fields) {
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  const response = await fetch(form.action, { method: "POST", headers, body: new URLSearchParams(fields), redirect: "error" });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error ?? form.dataset.failed);
  return answer;
}

// `navigator.serviceWorker.ready` would wait for ever, since this worker controls no page.
async function activeRegistration() {
  const registration = await navigator.serviceWorker.register(form.dataset.worker);
  const worker = registration.installing ?? registration.waiting;
  while (!registration.active) {
    if (worker.state === "redundant") throw new Error("The service worker was not installed.");
    await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
  }
  return registration;
}

async function turnOn() {
  // This comes first, since Safari asks only in direct answer to a tap.
  if ((await Notification.requestPermission()) !== "granted") throw new Refusal(form.dataset.denied);
  const [{ key }, { pushManager }] = await Promise.all([post({ do: "key" }), activeRegistration()]);
  // An earlier subscription may be dead, another person's, or bound to a key that was lost.
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
  const { endpoint, keys } = subscription.toJSON();
  await post({ do: "on", key, endpoint, ...keys });
  location.assign(location.pathname);
}

// The server may still list a device whose browser has since dropped its subscription.
async function isOn() {
  const marker = document.getElementById("this-device");
  const registration = marker && (await navigator.serviceWorker.getRegistration(form.dataset.worker));
  return Notification.permission === "granted" && Boolean(await registration?.pushManager.getSubscription());
}

button.addEventListener("click", async () => {
  error.hidden = button.disabled = true;
  try {
    await turnOn();
  } catch (cause) {
    error.textContent = cause instanceof Refusal ? cause.message : form.dataset.failed;
    error.hidden = button.disabled = false;
  }
});

if (navigator.serviceWorker && window.PushManager && window.Notification) {
  document.getElementById("no-push").hidden = true;
  offer.hidden = await isOn().catch(() => false);
}
