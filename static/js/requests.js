// Talking to the server, in order, and showing what it says.

const TOAST_SECONDS = 7;
const toasts = document.querySelector("#toasts");
let latest = Promise.resolve();

export function showToast(toast) {
  const isError = toast.classList.contains("error");
  // A later success must not sweep away an error that nobody has read yet.
  toasts.replaceChildren(...(isError ? [] : toasts.querySelectorAll(".error")), toast);
  if (isError) toast.addEventListener("click", () => toast.remove());
  setTimeout(() => toast.remove(), TOAST_SECONDS * (isError ? 2000 : 1000));
}

export function showError(text) {
  showToast(Object.assign(document.createElement("div"), { className: "toast error", textContent: text }));
}

/** The response, or an Error whose message is fit to show. */
export async function request(url, body) {
  const headers = { "HX-Request": "true", "X-CSRFToken": document.body.dataset.csrf };
  const response = await fetch(url, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The site cannot be reached. Check that it is running, and try again.");
  });
  if (response.redirected) throw new Error("You are signed out. Reload the page to sign in.");
  if (response.ok) return response;
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(explained ? await response.text() : `The server answered with error ${response.status}.`);
}

/** The response's HTML, less its messages, which are shown. An array among `fields` is sent item by item. */
export async function fetchHtml(url, fields) {
  const pairs = Object.entries(fields ?? {}).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const template = document.createElement("template");
  template.innerHTML = await (await request(url, fields && new URLSearchParams(pairs))).text();
  template.content.querySelectorAll(".toast").forEach(showToast);
  return template.content;
}

/** Runs `work` after all that was queued before it, so that quick keys take effect in order. */
export function inTurn(work) {
  latest = latest.then(work).catch((error) => showError(error.message));
  return latest;
}
