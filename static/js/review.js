// Marking the wrong photos in a review by tag.

const form = document.querySelector("#review");
const boxes = [...form.querySelectorAll("[name=wrong]")];

function describe() {
  const wrong = boxes.filter((box) => box.checked).length;
  const verdict = form.querySelector("#verdict");
  if (verdict) verdict.textContent = `Accept ${boxes.length - wrong}${wrong ? `, reject ${wrong}` : ""}`;
}

form.addEventListener("click", (event) => {
  if (event.target.closest("#invert")) {
    boxes.forEach((box) => (box.checked = !box.checked));
    document.activeElement.blur(); // so that Enter sends the page, and does not invert again
  } else if (event.shiftKey && event.target.closest(".tile") && !event.target.matches("input")) {
    event.preventDefault();
    const first = boxes.indexOf(event.target.closest(".tile").querySelector("[name=wrong]"));
    const mark = !boxes[first].checked;
    boxes.slice(first).forEach((box) => (box.checked = mark));
  }
  describe();
});

describe();
