// Places where a voice may sing, as a search or a person's page has found them.

import { project } from "../project.js";
import { cell, clock, isolated, make } from "../shared/elements.js";
import { openDialog } from "./dialogs.js";
import { excerptButton, stopExcerpt } from "./excerpts.js";
import { button, note, percent, row } from "./widgets.js";

/** `last` is what ends the row, by default a link to the place. */
export function hitRow(hit, last = openLink(hit.key, hit.start)) {
  const ariaLabel = `Play ${isolated(hit.singer)} at ${clock(hit.start)} in ${isolated(hit.file)}`;
  const where = make("bdi", { className: "note" }, project.overview.isNight ? "" : ` in ${hit.file}`);
  return make(
    "tr",
    {},
    cell("number", excerptButton(clock(hit.start), hit.key, [hit.start, hit.end], { ariaLabel })),
    cell("what", make("bdi", {}, hit.singer), where),
    cell("number", hit.probability < 0.01 ? "under 1 %" : percent(Math.min(hit.probability, 0.99))),
    cell("number", last),
  );
}

export function openLink(key, time) {
  return make("a", { href: `#edit/${key}/${time}`, className: "link", ariaLabel: `Open it at ${clock(time)}` }, "Open");
}

export function showHits(title, hits) {
  const hint = hits.length ? "The likeliest come first, each with the chance that it is the same person." : "There is no other singing to compare it with.";
  const table = make("table", {}, make("tbody", {}, ...hits.map((hit) => hitRow(hit))));
  const list = make("div", { className: "scrolls" }, table);
  const dialog = openDialog({ title, className: "wide" }, note(hint), list, row(button("Close", () => dialog.close())));
  for (const link of table.querySelectorAll("a")) link.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", stopExcerpt);
}
