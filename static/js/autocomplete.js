// Enter sends the word as typed. Tab, a click or the arrows pick a known tag.

import { request } from "./requests.js";

export function attachAutocomplete(combo) {
  const [input, picked] = combo.querySelectorAll("input");
  const list = combo.querySelector("ul");
  let tags = [];
  let active = -1;
  let lookup = Promise.resolve();

  function show(found, index = -1) {
    [tags, active] = [found, index];
    list.replaceChildren(...tags.map(option));
    list.hidden = !tags.length;
    input.setAttribute("aria-expanded", !list.hidden);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function option(tag, index) {
    const item = Object.assign(document.createElement("li"), { id: `${list.id}-${index}`, role: "option" });
    const detail = [tag.place, tag.count || ""].filter(Boolean).join(" · ");
    item.append(tag.name, Object.assign(document.createElement("small"), { textContent: detail }));
    item.setAttribute("aria-selected", index === active);
    item.addEventListener("mousedown", (event) => {
      event.preventDefault();
      pick(tag);
    });
    return item;
  }

  function pick(tag) {
    input.value = tag.name;
    Object.assign(picked, { value: tag.id, disabled: false });
    input.form.requestSubmit();
  }

  async function look(text) {
    const response = await request(`${document.body.dataset.complete}?${new URLSearchParams({ q: text })}`);
    const found = (await response.json()).tags;
    if (input.value === text && document.activeElement === input) show(found);
  }

  input.addEventListener("input", () => {
    picked.disabled = true;
    show(input.value.trim() ? tags : []);
    // Typing works without the list, so a failed lookup needs no message.
    if (input.value.trim()) lookup = look(input.value).catch(() => show([]));
  });

  input.addEventListener("keydown", async (event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && tags.length) {
      event.preventDefault();
      show(tags, ((active + step + tags.length + 2) % (tags.length + 1)) - 1);
    } else if (event.key === "Enter" && active >= 0) {
      event.preventDefault();
      pick(tags[active]);
    } else if (event.key === "Enter" && !input.value) {
      event.preventDefault();
      input.blur();
    } else if (event.key === "Tab" && !event.shiftKey && tags.length) {
      event.preventDefault();
      await lookup;
      if (tags.length) pick(tags[Math.max(active, 0)]);
    }
  });

  input.addEventListener("blur", () => show([]));
  input.form.addEventListener("submit", () => show([]));
  input.form.addEventListener("reset", () => (picked.disabled = true));
}
