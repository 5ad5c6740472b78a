// The list of a recording's items, or of a night's songs.

import { capitalised, editable, note, refill, swatch } from "../parts/widgets.js";
import { itemNoun } from "../project.js";
import { bringIntoView, cell, clock, isolated, make, markCurrent } from "../shared/elements.js";

/** `goTo` chooses and plays an item. */
export function contents(selection, corrections, goTo) {
  const noun = itemNoun();
  const body = make("tbody", {});
  const empty = note(`No ${noun}s were found. Select a part of the recording to add one.`);
  const element = make("section", { id: "contents", className: "card", ariaLabel: `${capitalised(noun)}s` }, make("table", {}, body), empty);
  let listed, current;

  function itemRow(item) {
    const called = `${noun} ${item.index + 1}`;
    const choosing = (open) => (anchor) => {
      selection.choose(item);
      open(anchor);
    };
    const title = item.title ? make("bdi", {}, item.title) : make("span", { className: "note" }, "Add a title");
    const people = item.singers.map((id) => selection.person(id)).filter(Boolean);
    const plates = people.map((person) =>
      editable(swatch(person), `Name ${isolated(person.name)} of ${called}`, choosing((at) => corrections.name(item, at, person))),
    );
    const kind = make("span", { className: "note" }, item.kind === "solo" ? "" : item.kind);
    const state = item.confirmed ? cell("number note confirmed", "confirmed") : cell("number doubt", item.unsure ? "please check" : "");
    item.row = make(
      "tr",
      { onclick: () => goTo(item) },
      cell("number note spare", `${item.index + 1}`),
      cell("number", make("button", { className: "play", ariaLabel: `Play ${called}` }, clock(item.start))),
      cell("what", editable(title, `Change the title of ${called}: ${item.title}`, choosing((at) => corrections.title(item, at)))),
      cell("what", ...plates, kind),
      cell("number note spare", clock(item.end - item.start)),
      state,
    );
    return item.row;
  }

  selection.addEventListener("chosen", () => {
    if (listed !== selection.items) refill(body, ...selection.items.map(itemRow));
    listed = selection.items;
    empty.hidden = listed.length > 0;
    const item = selection.itemOf(selection.chosen);
    markCurrent(body, item?.row);
    // On a narrow screen the whole page scrolls, and the timeline must stay where it is.
    if (item?.id !== current?.id && element.scrollHeight > element.clientHeight) bringIntoView(item?.row);
    current = item;
  });
  return element;
}
