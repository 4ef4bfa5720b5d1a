// The photo page: actions without a reload, the sharp picture, and zoom.

import { fetchHtml, inTurn } from "./requests.js";

const side = document.querySelector("#side");
const panel = document.querySelector("#panel");
const picture = document.querySelector("#picture");
const frame = document.querySelector("#frame");
const burst = document.querySelector("#burst");

const tagIds = (selector) => [...panel.querySelectorAll(selector)].map((item) => item.dataset.tag);

function act(fields, leaves = false) {
  const scope = burst?.checked ? { burst: 1 } : {};
  return inTurn(async () => {
    const next = burst?.checked ? side.dataset.afterBurst : document.querySelector("[rel=next]")?.href;
    const view = leaves && next ? { leaving: 1 } : { place: tagIds(".offer") };
    try {
      const fresh = await fetchHtml(side.dataset.url, { ...fields, ...scope, ...view });
      if (view.leaving) return location.assign(next);
      const waiting = tagIds(".offer[aria-busy]");
      panel.replaceChildren(fresh);
      for (const id of waiting) panel.querySelector(`.offer[data-tag="${id}"]`)?.setAttribute("aria-busy", true);
    } catch (error) {
      panel.querySelectorAll("[aria-busy]").forEach((item) => item.removeAttribute("aria-busy"));
      throw error;
    }
  });
}

panel.addEventListener("click", (event) => {
  const button = event.target.closest("[data-do]");
  if (!button) return;
  const fields = { do: button.dataset.do };
  let items = [button.closest("[data-tag]")].filter(Boolean);
  if (items[0]?.hasAttribute("aria-busy")) return;
  if (fields.do === "accept-selected") {
    // Those on screen at this moment: nobody has seen what the next answer will highlight.
    items = [...panel.querySelectorAll(".offer.selected:not([aria-busy])")];
    fields.do = items.length ? "accept" : "refresh";
  }
  if (fields.do === "copy") fields.source = side.dataset.previous || 0;
  // Only the automatic tags on screen are confirmed: more may have come since.
  if (fields.do === "complete") return act({ ...fields, tag: tagIds(".chip.machine"), only_these: 1 }, true);
  items.forEach((item) => item.setAttribute("aria-busy", true));
  act({ ...fields, tag: items.map((item) => item.dataset.tag) }, "leaves" in button.dataset);
});

// A toggle does not bubble, so it is caught on its way down.
panel.addEventListener("toggle", ({ target: details }) => {
  if (!details.open) return;
  const url = `${details.dataset.from}?tag=${details.closest("[data-tag]").dataset.tag}`;
  inTurn(async () => details.querySelector(".why").replaceChildren(await fetchHtml(url)));
}, true);

document.querySelector("#add-tag")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const { name, tag } = Object.fromEntries(new FormData(event.target));
  act(tag ? { do: "accept", tag } : { do: "add", name });
  event.target.reset();
});

(async function waitForAnalysis() {
  if (!panel.querySelector("[data-pending]")) return;
  await new Promise((resolve) => setTimeout(resolve, 700));
  await act({ do: "refresh" });
  if (!picture && !panel.querySelector("[data-pending]") && !document.querySelector("#tag-name")?.value) location.reload();
  else waitForAnalysis();
})();

/** Swaps the picture in once it has loaded. If it cannot be made, the smaller one stays. */
async function sharpen(size) {
  const image = Object.assign(new Image(), { src: picture.dataset[size] });
  await image.decode().then(() => {
    if (image.naturalWidth >= picture.naturalWidth) picture.src = image.src;
  }, () => {});
}

async function toggleZoom(x = 0.5, y = 0.5) {
  const zoomed = frame.classList.toggle("zoomed");
  document.querySelector("#zoom").setAttribute("aria-pressed", zoomed);
  if (!zoomed) return frame.blur();
  const centre = () => frame.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2, y * frame.scrollHeight - frame.clientHeight / 2);
  frame.focus();
  centre();
  await sharpen("zoom");
  await picture.decode().then(centre, () => {});
}

if (picture) {
  sharpen("screen").then(() => picture.dataset.next && (new Image().src = picture.dataset.next));
  picture.addEventListener("click", (event) => toggleZoom(event.offsetX / picture.width, event.offsetY / picture.height));
  document.querySelector("#zoom").addEventListener("click", () => toggleZoom());
  // While zoomed, the arrows scroll the picture and do not leave it.
  frame.addEventListener("keydown", (event) => {
    if (frame.classList.contains("zoomed") && event.key.startsWith("Arrow")) event.stopPropagation();
  });
}
