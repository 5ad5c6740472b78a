// The panel beside the timeline, which shows what is chosen and the actions that apply to it.

import { keyCap } from "../parts/shortcuts.js";
import { button, capitalised, editable, note, percent, refill, row, swatch } from "../parts/widgets.js";
import { itemNoun, project } from "../project.js";
import { clock, isolated, make } from "../shared/elements.js";
import { isSegment, isSound } from "./selection.js";

/** Returns the panel. Its `update` also follows the playhead, on which some actions depend. */
export function inspector(selection, corrections, actions) {
  const element = make("aside", { id: "inspector", className: "card stack", ariaLabel: "What is chosen" });
  let shown = "";

  function offered(mark) {
    return mark ? actions.filter(({ applies, isOffered }) => applies(mark) && (isOffered?.(mark) ?? true)) : [];
  }

  function fill() {
    const mark = selection.chosen;
    shown = offered(mark).map(({ key }) => key).join();
    if (!mark) return refill(element, make("h2", {}, "Nothing is chosen"), ...advice().map(note));
    const groups = [...Map.groupBy(offered(mark), ({ group }) => group)].map(([name, members]) => {
      const buttons = row(...members.map((action) => actionButton(action, mark)));
      return make("div", { role: "group", ariaLabel: name, className: "actions" }, note(name), buttons);
    });
    refill(element, make("div", {}, heading(mark), singers(mark), timesOf(mark)), ...groups);
  }

  function actionButton({ key, text, help, act }, mark) {
    const words = text instanceof Function ? text(mark) : text;
    const control = button(words, () => act(selection.chosen, control), { ariaLabel: words, title: help ?? "" });
    control.setAttribute("aria-keyshortcuts", key);
    control.append(keyCap(key));
    return control;
  }

  function heading(mark) {
    const item = selection.standsForItem(mark) && selection.itemOf(mark);
    if (!item) return make("h2", {}, isSegment(mark) ? "Selection" : isSound(mark) ? mark.lane.name : "Turn");
    const untitled = project.overview.isNight ? item.kind : `item ${item.index + 1}`;
    const title = make("bdi", {}, item.title || capitalised(untitled));
    return make("h2", {}, editable(title, `Change the title of ${itemNoun()} ${item.index + 1}`, (at) => corrections.title(item, at)));
  }

  function singers(mark) {
    const item = selection.standsForItem(mark) && selection.itemOf(mark);
    const ids = item ? item.singers : isSegment(mark) ? [] : [mark.lane.singer];
    const people = ids.map((id) => selection.person(id)).filter(Boolean);
    const plates = people.map((person) =>
      editable(swatch(person), `Name ${isolated(person.name)}`, (at) => corrections.name(mark, at, person)),
    );
    const { confidence } = item || mark;
    let trust = typeof confidence === "number" ? `${percent(confidence)} sure` : "";
    if (selection.isConfirmed(mark)) trust = "✓ confirmed";
    return row(...plates, note([item && item.kind, trust].filter(Boolean).join(", ")));
  }

  function timesOf(mark) {
    const time = (edge) =>
      editable(clock(mark[edge], 1), `Type the ${edge}, which is ${clock(mark[edge], 1)}`, (at) => corrections.typeTime(mark, edge, at));
    return row(time("start"), "to", time("end"), note(`(${clock(mark.end - mark.start)})`));
  }

  selection.addEventListener("chosen", fill);
  element.update = () => offered(selection.chosen).map(({ key }) => key).join() === shown || fill();
  return element;
}

function advice() {
  if (project.overview.isNight)
    return [
      "Click a song to hear it. Click a name or a title to change it.",
      "Drag a song’s edge to move the cut, or drag the song to another singer.",
      "If a song is missing, drag across its place in the picture of the sound.",
    ];
  return [
    "Click a bar to hear it. Click a name or a title to change it.",
    "Drag a bar or its edge to move it, or drag it to another singer.",
    "Drag across the spectrogram to select any other part.",
    "A hatched bar is doubtful, and a bar with a dark underline is confirmed.",
  ];
}
