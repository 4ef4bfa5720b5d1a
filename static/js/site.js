// What every page has: keys, menus, messages and tag inputs.

import { attachAutocomplete } from "./autocomplete.js";
import { inTurn, showError, showToast } from "./requests.js";

function keyName(event) {
  // By position, since Shift turns digits into other characters, and some layouts need it to type them.
  const digit = event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
  if (digit && !event.key.startsWith("Arrow")) return event.shiftKey ? `Shift+${digit}` : digit;
  return event.key.length === 1 ? event.key.toLowerCase() : event.key;
}

// An element with data-key is pressed, or focused, by that key.
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || !event.key) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
  if (event.repeat && !event.key.startsWith("Arrow")) return;
  const target = document.querySelector(`[data-key~="${CSS.escape(keyName(event))}"]`);
  if (!target || target.closest("section[hidden]")) return;
  event.preventDefault();
  if (target.matches("input:not([type=checkbox])")) target.focus();
  else if (target.matches("a, form button:not([type=button])")) inTurn(() => target.click());
  else target.click();
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
  const opener = event.target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (event.target.matches(".secret")) event.target.select();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submits]")) event.target.form.requestSubmit();
});

// Searches are URLs, and read better without their empty fields.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
}, true);

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showError(explained ? xhr.responseText : `The server answered with error ${xhr.status}.`);
});

// A session that has ended would otherwise put the sign-in page inside this one.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname === "/login/") {
    detail.shouldSwap = false;
    location.reload();
  }
});

document.querySelectorAll(".toast").forEach(showToast);
document.querySelectorAll(".combo").forEach(attachAutocomplete);
