// Uploads by drag and drop, folders included. Each file is its own request, so a bad one stops no other.

import { reloadResults } from "./grid.js";
import { request } from "./requests.js";

const AT_ONCE = 3;
const box = document.querySelector("#uploads");
const chooser = document.querySelector("#files");
const waiting = [];
const counts = { total: 0, added: 0, known: 0, refused: 0 };
let senders = 0;

function report() {
  const { total, added, known, refused } = counts;
  const done = added + known + refused;
  const parts = [`${added} added`, known && `${known} already here`, refused && `${refused} refused`];
  box.querySelector("b").textContent = done < total ? `Uploading ${done + 1} of ${total}…` : parts.filter(Boolean).join(", ");
  box.hidden = false;
}

async function send() {
  senders += 1;
  while (waiting.length) {
    const file = waiting.shift();
    const body = new FormData();
    body.append("file", file);
    try {
      const { created } = await (await request(box.dataset.url, body)).json();
      counts[created ? "added" : "known"] += 1;
    } catch (error) {
      counts.refused += 1;
      box.querySelector("ul").append(Object.assign(document.createElement("li"), { textContent: `${file.name}: ${error.message}` }));
    }
    report();
  }
  senders -= 1;
  if (!senders) await reloadResults().catch(() => {});
}

function upload(files) {
  counts.total += files.length;
  files.forEach((file) => waiting.push(file));
  report();
  while (senders < AT_ONCE && waiting.length) send();
}

async function filesUnder(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  // A folder is listed a part at a time.
  for (let part; (part = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    files.push(await Promise.all(part.map(filesUnder)));
  }
  return files.flat(2);
}

document.querySelector("#choose-files").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => {
  upload([...chooser.files]);
  chooser.value = "";
});

// A thumbnail that is dragged within the page also counts as a file.
let fromThisPage = false;
document.addEventListener("dragstart", () => (fromThisPage = true));
document.addEventListener("dragend", () => (fromThisPage = false));
document.addEventListener("dragover", (event) => {
  if (fromThisPage || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
document.addEventListener("drop", async (event) => {
  if (fromThisPage || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? filesUnder(entry) : [item.getAsFile()];
  });
  upload((await Promise.all(dropped)).flat());
});
addEventListener("beforeunload", (event) => senders && event.preventDefault());
