// Keeps the grid in step with an import.

import { fetchHtml } from "./requests.js";

const results = () => document.querySelector("#results");

export async function reloadResults() {
  results().replaceWith((await fetchHtml(location.href)).querySelector("#results"));
  window.htmx.process(results());
  document.dispatchEvent(new Event("tiles-changed"));
}

export function tilesOnScreen(selector = ".tile") {
  return [...results().querySelectorAll(selector)].filter((tile) => {
    const { top, bottom } = tile.getBoundingClientRect();
    return bottom > -300 && top < innerHeight + 300;
  });
}

/** Asking for pending photos also puts them first in line for analysis. */
export async function refreshTiles(tiles) {
  for (let start = 0; start < tiles.length; start += 90) {
    const ids = tiles.slice(start, start + 90).map((tile) => `&photo=${tile.dataset.photo}`);
    for (const fresh of (await fetchHtml(results().dataset.tiles + ids.join(""))).querySelectorAll(".tile")) {
      const old = results().querySelector(`[data-photo="${fresh.dataset.photo}"]`);
      if (old && old.outerHTML !== fresh.outerHTML) old.replaceWith(fresh);
    }
  }
  document.dispatchEvent(new Event("tiles-changed"));
}

document.addEventListener("htmx:afterSettle", (event) => {
  if (event.target.id !== "activity") return;
  const grew = event.target.dataset.total !== results().dataset.total;
  const undisturbed = scrollY < 100 && !document.body.classList.contains("selecting");
  // The next poll tries again, so a failure here needs no message.
  (grew && undisturbed ? reloadResults() : refreshTiles(tilesOnScreen(".pending"))).catch(() => {});
});
addEventListener("scrollend", () => refreshTiles(tilesOnScreen(".pending")).catch(() => {}));
