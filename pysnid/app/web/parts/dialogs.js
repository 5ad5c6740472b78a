// Dialogs. One that has an anchor opens right at the thing that it changes.

import { Refusal } from "../server.js";
import { make } from "../shared/elements.js";
import { button, note, row } from "./widgets.js";

const MARGIN = 8; // Pixels.
const LONGEST_TEXT = 200;

export function openDialog({ title, anchor, className = "" }, ...content) {
  const heading = make("h2", { dir: "auto" }, title);
  const dialog = make("dialog", { className, ariaLabel: title }, make("div", { className: "stack" }, heading, ...content));
  // The key that opened the dialog may still be down, and must not type or answer.
  let isHeld = true;
  const ignoreHeldKey = (event) => {
    isHeld &&= event.repeat;
    if (isHeld || (event.repeat && event.key === "Enter")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  dialog.addEventListener("keydown", ignoreHeldKey, { capture: true });
  dialog.addEventListener("close", () => dialog.remove());
  // A click beside it closes it, unless that would lose what has been typed.
  let isTouched = false;
  dialog.addEventListener("input", () => (isTouched = true));
  dialog.addEventListener("click", ({ target, detail }) => {
    if (target === dialog && detail === 1 && !isTouched) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  if (anchor?.isConnected) placeAt(dialog, anchor.getBoundingClientRect());
  return dialog;
}

function placeAt(dialog, { left, top }) {
  dialog.classList.add("anchored");
  const place = () => {
    const x = Math.min(left - MARGIN, innerWidth - dialog.offsetWidth - MARGIN);
    const y = Math.min(top - MARGIN, innerHeight - dialog.offsetHeight - MARGIN);
    dialog.style.inset = `${Math.max(MARGIN, y)}px auto auto ${Math.max(MARGIN, x)}px`;
  };
  place();
  new ResizeObserver(place).observe(dialog);
}

/**
 * Opens a form, which closes when `save` has succeeded. If that is refused or returns false, the
 * form stays as it was filled in. Returns {dialog, attempt, saveButton}, where `attempt` runs any
 * other way of saving under the same rules.
 */
export function openForm({ hint, saveText = "Save", isDangerous, save, ...frame }, ...content) {
  const trouble = make("p", { className: "trouble", role: "alert", hidden: true });
  const saveButton = make("button", { className: `button ${isDangerous ? "danger" : "main"}` }, saveText);
  const buttons = row(saveButton, button("Cancel", () => dialog.close()));
  const form = make("form", { className: "stack" }, ...content.filter(Boolean), trouble, buttons);
  if (hint) form.prepend(note(hint));
  const dialog = openDialog(frame, form);

  async function attempt(saving) {
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      if ((await saving()) !== false) dialog.close();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      Object.assign(trouble, { textContent: error.message, hidden: false });
    } finally {
      form.ariaBusy = "false";
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(save);
  };
  return { dialog, attempt, saveButton };
}

export function textBox(ariaLabel, value = "", properties = {}) {
  return make("input", { value, ariaLabel, dir: "auto", maxLength: LONGEST_TEXT, autocomplete: "off", ...properties });
}

/** `save` gets the text. */
export function askForText({ value, save, ...options }) {
  const input = textBox(options.title, value);
  openForm({ ...options, save: () => save(input.value.trim()) }, input);
  input.select();
}

/** Says how something has turned out. */
export function inform(title, ...content) {
  const dialog = openDialog({ title, className: "wide" }, ...content, row(button("Close", () => dialog.close())));
}

/** Resolves to the value of the choice that is made, or to null. A choice is [text, value]. */
export function decide(title, text, choices) {
  return new Promise((resolve) => {
    const choose = (value) => {
      dialog.close();
      resolve(value);
    };
    const buttons = choices.map(([content, value]) => button(content, () => choose(value)));
    const dialog = openDialog({ title }, make("p", {}, text), row(...buttons, button("Cancel", () => choose(null))));
    dialog.addEventListener("close", () => resolve(null));
  });
}
