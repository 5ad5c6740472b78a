// Small pieces that several pages are made of.

import { counted, make } from "../shared/elements.js";

export function button(text, onclick, properties = {}) {
  return make("button", { type: "button", className: "button", onclick, ...properties }, text);
}

export function mainButton(text, onclick, properties = {}) {
  return button(text, onclick, { className: "button main", ...properties });
}

/** A button for long work, which cannot be pressed again until that has ended. */
export function workButton(text, work, className = "button main") {
  const element = button(text, null, { className });
  element.onclick = () => {
    element.disabled = true;
    return work().finally(() => (element.disabled = false));
  };
  return element;
}

/** A text that is changed by clicking it. `onclick` gets the element, for a dialog to open at. */
export function editable(content, ariaLabel, onclick) {
  const element = make("button", { type: "button", className: "editable", ariaLabel, title: ariaLabel }, content);
  element.onclick = (event) => {
    event.stopPropagation();
    onclick(element);
  };
  return element;
}

export function swatch({ name, colour }) {
  const style = `--colour: ${colour ?? "var(--edge)"}`;
  return make("span", { className: "swatch", style }, make("bdi", {}, name));
}

export function row(...children) {
  return make("div", { className: "row" }, ...children.filter(Boolean));
}

export function note(text) {
  return make("p", { className: "note" }, text);
}

export function card(title, ...children) {
  return make("section", { className: "card stack" }, make("h2", {}, title), ...children.filter(Boolean));
}

export function bullets(texts) {
  return make("ul", {}, ...texts.map((text) => make("li", {}, text)));
}

export function field(text, control) {
  const isTick = control.type === "checkbox";
  const parts = isTick ? [control, text] : [make("span", {}, text), control];
  return make("label", { className: isTick ? "tick" : "field" }, ...parts);
}

export function tickBox(checked = false) {
  return make("input", { type: "checkbox", checked });
}

/** `options` are pairs of a value and its text. */
export function menu(options, chosen) {
  const option = ([value, text]) => make("option", { value, selected: value === chosen }, text);
  return make("select", {}, ...options.map(option));
}

/** Replaces what is in an element. Whoever uses the keyboard stays on the control that they were on. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button, input, select")];
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const [focused, place] = [document.activeElement, controls().indexOf(document.activeElement)];
  element.replaceChildren(...children.filter(Boolean));
  if (place < 0) return;
  const namesakes = controls().filter((control) => nameOf(control) === nameOf(focused));
  (namesakes.length === 1 ? namesakes[0] : controls()[place])?.focus({ preventScroll: true });
}

/** Leaves alone what would look the same, since a click on a control is lost if that is replaced. */
export function refillIfChanged(element, ...children) {
  const wanted = children.filter(Boolean);
  const isSame = wanted.length === element.children.length && wanted.every((child, index) => child.isEqualNode(element.children[index]));
  if (!isSame) refill(element, ...wanted);
}

export function lengthInWords(seconds) {
  if (seconds < 55) return counted(Math.round(seconds), "second");
  const minutes = Math.round(seconds / 60);
  return minutes < 120 ? counted(minutes, "minute") : counted(Math.round(minutes / 60), "hour");
}

export function percent(share) {
  return `${Math.floor(100 * share + 1e-6)} %`;
}

export function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

document.addEventListener(
  "click",
  (event) => {
    // The second click of a double one would act again, or land on whatever has taken the place.
    if (event.detail > 1 && event.target.closest("button:not([data-repeats], .mark)")) {
      event.preventDefault();
      event.stopPropagation();
    }
    // A control that kept the focus after a click would take Space and the arrows for itself.
    const isByPointer = event.detail > 0 && !event.target.closest("dialog");
    if (isByPointer && document.activeElement.matches("button, a, [type=range]")) document.activeElement.blur();
  },
  { capture: true },
);
