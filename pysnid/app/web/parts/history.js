// The project's edits, the latest first. A click goes back, or forward again, to any of them.

import { stepThroughHistory } from "../edits.js";
import { project } from "../project.js";
import { make } from "../shared/elements.js";
import { openDialog } from "./dialogs.js";
import { sentence } from "./news.js";
import { button, note, refill, row } from "./widgets.js";

export function showHistory() {
  const list = make("ol", { className: "steps" });
  const hint = note("This is every correction in the project. Undoing one also undoes those above it.");
  const close = button("Close", () => dialog.close(), { autofocus: true });

  async function go(verb, count) {
    if (project.unsaved) return;
    try {
      for (let done = 0; done < count && dialog.open; done++) await stepThroughHistory(verb);
    } finally {
      fill();
    }
  }

  function rowsFor(verb, text) {
    return project.history[verb].map((step, index, { length }) => {
      const onclick = () => go(verb, length - index);
      const described = make("bdi", {}, sentence(step));
      return make("li", { className: verb }, described, button(text, onclick, { ariaLabel: `${text} ${step}` }));
    });
  }

  function fill() {
    const rows = [...rowsFor("redo", "Redo"), ...rowsFor("undo", "Undo").reverse()];
    refill(list, ...(rows.length ? rows : [make("li", {}, "Nothing has been corrected yet.")]));
  }

  fill();
  const dialog = openDialog({ title: "History", className: "wide" }, hint, list, row(close));
}
