// The dialog that asks for a name or a title.
"use strict";

const typing = $("#typing");
const input = $("#typing input");

/** Resolves to the text, or to null if the person thinks better of it. A choice is {name, text}. */
function ask(prompt, hint, { text = "", choices = [] } = {}) {
  $("#prompt").textContent = prompt;
  $("#hint").textContent = hint;
  input.value = text;
  input.oninput = () => offer(choices, input.value);
  offer(choices, "");
  typing.returnValue = "";
  typing.showModal();
  input.select();
  return new Promise((resolve) => {
    typing.onclose = () => resolve(typing.returnValue ? input.value.trim() : null);
  });
}

function offer(choices, typed) {
  const fitting = choices.filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase()));
  const buttons = fitting.slice(0, 50).map(({ name, colour = "#cfccc4", text = name }) => {
    const swatch = make("span", { className: "swatch", style: `--colour: ${colour}` }, make("bdi", {}, name));
    const onclick = () => ((input.value = text), typing.close("save"));
    return make("button", { type: "button", tabIndex: -1, value: text, onclick }, swatch);
  });
  $("#choices").replaceChildren(...buttons);
}

input.onkeydown = (event) => {
  const [by, buttons] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], $$("#choices button")];
  if (!by || !buttons.length) return;
  event.preventDefault();
  const index = buttons.findIndex((button) => button.ariaCurrent);
  const next = buttons.at(index < 0 ? Math.min(by, 0) : (index + by) % buttons.length);
  markCurrent($("#choices"), next);
  bringIntoView(next);
  input.value = next.value;
};
