// The dialog that asks for a name or a title.
"use strict";

const typing = $("#typing");
const input = $("#typing input");
let isHeld = false; // The key that opened the dialog may still be down.

/**
 * Resolves to the text, or to null if the person thinks better of it. A choice is {name, text}.
 * Where there are choices the answer is one of them, and `orElse` makes one more of what is typed.
 */
function ask(prompt, hint, { text = "", choices, orElse } = {}) {
  $("#prompt").textContent = prompt;
  $("#hint").textContent = hint;
  [input.value, isHeld] = [text, true];
  input.oninput = () => offer(choices, orElse);
  offer(choices, orElse);
  typing.returnValue = "";
  typing.showModal();
  input.select();
  return new Promise((resolve) => {
    const answer = () => $("#choices [aria-current]")?.value ?? input.value.trim();
    typing.onclose = () => resolve(typing.returnValue ? answer() : null);
  });
}

function offer(choices, orElse) {
  const typed = input.value.trim();
  const isTyped = ({ name, text = name }) => text === typed;
  const isExact = ({ name }) => name.toLowerCase() === typed.toLowerCase();
  const fitting = (choices ?? []).filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase()));
  const rows = fitting.sort((a, b) => isExact(b) - isExact(a)).slice(0, 50);
  if (orElse && !rows.some(isTyped)) rows.push(orElse(typed));
  const buttons = rows.map(({ name, colour = "#cfccc4", text = name }) => {
    const swatch = make("span", { className: "swatch", style: `--colour: ${colour}` }, make("bdi", {}, name));
    const onclick = (event) => (pick(event.currentTarget), typing.close("save"));
    return make("button", { type: "button", tabIndex: -1, value: text, onclick }, swatch);
  });
  $("#choices").replaceChildren(...buttons);
  const exact = rows.find(({ name }) => name === typed) ?? rows.find(isExact);
  const likeliest = orElse ? rows.at(typed ? 0 : -1) : rows.length === 1 && rows[0];
  const taken = buttons[rows.indexOf(exact ?? likeliest)];
  pick(taken);
  if (choices && !taken) input.setCustomValidity(rows.length ? "Choose one with ↑ and ↓" : "Nobody else has that name");
}

/** Marks the choice that Enter will take. */
function pick(button) {
  markCurrent($("#choices"), button);
  bringIntoView(button);
  input.setCustomValidity("");
}

input.onkeydown = (event) => {
  if ((isHeld &&= event.repeat)) return event.preventDefault();
  const [by, buttons] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], $$("#choices button")];
  if (!by || !buttons.length) return;
  event.preventDefault();
  const index = buttons.findIndex((button) => button.ariaCurrent);
  const next = buttons.at(index < 0 ? Math.min(by, 0) : (index + by) % buttons.length);
  pick(next);
  input.value = next.value;
};
