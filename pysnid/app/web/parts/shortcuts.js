// The keyboard. A shortcut is {keys, text, act, repeats}, and each page brings its own.

import { $, cell, make } from "../shared/elements.js";
import { openDialog } from "./dialogs.js";
import { button, capitalised, row } from "./widgets.js";

const SIGNS = { " ": "Space", arrowleft: "←", arrowright: "→", escape: "Esc" };

let shortcuts = [];

export function setShortcuts(list) {
  shortcuts = list;
}

export function keyCap(key) {
  const parts = key.split(/\+(?=.)/).map((part) => SIGNS[part] ?? capitalised(part));
  return make("kbd", {}, parts.join("+"));
}

export function listShortcuts() {
  const rowOf = ({ keys, text }) => make("tr", {}, cell("number", ...keys.map(keyCap)), cell("", text));
  const table = make("table", { className: "keys", tabIndex: 0 }, make("tbody", {}, ...shortcuts.map(rowOf)));
  const dialog = openDialog({ title: "Keys", className: "wide" }, table, row(button("Close", () => dialog.close())));
}

/** Whether the control that has the focus needs this key itself. */
function isControlsOwn({ target, key }) {
  if (target.matches("select, input:not([type=range], [type=checkbox])")) return true;
  if (target.matches("[type=range]")) return key.startsWith("Arrow");
  return key === " " && target.matches("button, input");
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.target.closest("dialog") || $("dialog[open]") || isControlsOwn(event)) return;
  const [ctrl, key] = [event.ctrlKey || event.metaKey ? "ctrl+" : "", event.key.toLowerCase()];
  const find = (name) => shortcuts.find(({ keys }) => keys.includes(name));
  const shortcut = (event.shiftKey && find(`${ctrl}shift+${key}`)) || find(ctrl + key);
  if (!shortcut) return;
  event.preventDefault();
  if (shortcut.repeats || !event.repeat) shortcut.act();
});
