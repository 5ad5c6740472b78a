// The dialog that asks for a text, or for one row of a list that follows what is typed.
"use strict";

const MOST_ROWS = 50;
const typing = $("#typing");
const input = $("#typing input");
let isHeld = false; // The key that opened the dialog may still be down.
let offered = []; // Each row is {name, note, colour}, and whatever else the caller needs.
let highlighted; // The row that Enter takes.

/** Resolves to the text, or to null if the person thinks better of it. */
async function askForText(prompt, hint, text) {
  const isSaved = await showTyping(prompt, hint, text, () => offer([]));
  return isSaved ? input.value.trim() : null;
}

/** Resolves to a row, or to null. `rowsFor` gives the `rows` for a text, and the `likeliest` one. */
async function askForRow(prompt, hint, text, rowsFor) {
  const isSaved = await showTyping(prompt, hint, text, () => {
    const { rows, likeliest } = rowsFor(input.value.trim());
    offer(rows, likeliest);
    if (!likeliest) input.setCustomValidity(rows.length ? "Choose one with ↑ and ↓" : "Nobody else has that name");
  });
  return isSaved ? highlighted : null;
}

function showTyping(prompt, hint, text, onInput) {
  $("#prompt").textContent = prompt;
  $("#hint").textContent = hint;
  [input.value, input.oninput, isHeld] = [text, onInput, true];
  onInput();
  typing.returnValue = "";
  typing.showModal();
  input.select();
  return new Promise((resolve) => (typing.onclose = () => resolve(Boolean(typing.returnValue))));
}

function offer(rows, likeliest) {
  offered = rows;
  $("#choices").replaceChildren(...rows.map(rowButton));
  highlight(likeliest);
}

function rowButton(row) {
  const style = `--colour: ${row.colour ?? "#cfccc4"}`;
  const swatch = make("span", { className: "swatch", style }, make("bdi", {}, row.name));
  const note = row.note ? [make("bdi", { className: "note" }, row.note)] : [];
  const onclick = () => (highlight(row), typing.close("save"));
  return make("button", { type: "button", tabIndex: -1, onclick }, swatch, ...note);
}

function highlight(row) {
  highlighted = row;
  const button = $$("#choices button")[offered.indexOf(row)];
  markCurrent($("#choices"), button);
  bringIntoView(button);
  input.setCustomValidity("");
}

input.onkeydown = (event) => {
  if ((isHeld &&= event.repeat)) return event.preventDefault();
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by || !offered.length) return;
  event.preventDefault();
  const index = offered.indexOf(highlighted);
  highlight(offered.at(index < 0 ? Math.min(by, 0) : (index + by) % offered.length));
};
