// The actions on what is chosen: their keys, their words, and when each applies.

import { itemNoun, project } from "../project.js";
import { holds, markAt } from "../shared/lanes.js";
import { isItem, isSegment, isSound } from "./selection.js";

/**
 * An action is {key, group, text, applies, act}. `text` may depend on the mark, and then `help` is
 * the general wording. `isOffered` keeps one that applies, but would hardly be wanted, off the page.
 */
export function actionsOn(selection, corrections, player) {
  const { isNight } = project.overview;
  const noun = itemNoun();
  const isCorrectable = (mark) => mark && !(isNight && isSegment(mark));
  const hasSinger = (mark) => isCorrectable(mark) && selection.singerOf(mark);
  const itemOf = (mark) => (isNight && isSegment(mark) ? undefined : selection.itemOf(mark));
  const isWholeItem = (mark) => selection.standsForItem(mark);

  function kindOf(mark) {
    if (isWholeItem(mark)) return { instrumental: "instrument" }[itemOf(mark)?.kind] ?? itemOf(mark)?.kind;
    if (isSound(mark)) return mark.lane.name === "Speech" ? "speech" : "instrument";
    return isSegment(mark) ? "" : selection.singerOf(mark)?.isGroup ? "group" : "solo";
  }

  const marking = (key, kind, text) => ({
    key,
    group: "It is really",
    text,
    help: `Mark it as ${text.toLowerCase()}`,
    applies: isCorrectable,
    isOffered: (mark) => kindOf(mark) !== kind,
    act: (mark) => corrections.markAs(mark, kind),
  });
  const moving = (key, edge, text) => ({
    key,
    group: "Time",
    text,
    help: `Move its ${edge} to the playhead`,
    applies: Boolean,
    act: (mark) => corrections.move(mark, { [edge]: player.time }),
  });

  return [
    {
      key: "c",
      group: "Singer",
      help: "Confirm it, or take that back",
      text: (mark) => (selection.isConfirmed(mark) ? "Unconfirm" : "Confirm"),
      applies: (mark) => hasSinger(mark) || isItem(mark) || mark?.confirmed,
      act: (mark) => corrections.toggleConfirmation(mark),
    },
    { key: "r", group: "Singer", text: "Name the singer…", applies: hasSinger, act: (mark, at) => corrections.name(mark, at) },
    { key: "g", group: "Singer", text: "Choose who sings…", applies: isCorrectable, act: (mark, at) => corrections.give(mark, at) },
    {
      key: "m",
      group: "Singer",
      text: "Merge singers…",
      applies: (mark) => hasSinger(mark) && selection.recording.people.length + selection.recording.merges.length > 1,
      act: (mark, at) => corrections.merge(mark, at),
    },
    {
      key: "f",
      group: "Singer",
      text: "Find this voice",
      applies: (mark) => selection.singerOf(mark) && !selection.singerOf(mark).isGroup,
      act: (mark) => corrections.findVoice(mark),
    },
    moving(",", "start", "Start here"),
    moving(".", "end", "End here"),
    {
      key: "s",
      group: "Time",
      text: "Split here",
      help: `Split the ${noun} at the playhead`,
      applies: () => markAt(player.time, selection.items),
      isOffered: (mark) => isWholeItem(mark) && holds(mark, player.time),
      act: () => corrections.split(player.time),
    },
    {
      key: "t",
      group: "List",
      text: `Type the ${noun}’s title`,
      applies: itemOf,
      isOffered: () => false, // The title itself is clicked.
      act: (mark, at) => corrections.title(itemOf(mark), at),
    },
    {
      key: "l",
      group: "List",
      text: `Join with the next ${noun}`,
      applies: (mark) => itemOf(mark) && itemOf(mark) !== selection.items.at(-1),
      isOffered: isWholeItem,
      act: (mark) => corrections.join(itemOf(mark)),
    },
    {
      key: "a",
      group: "List",
      text: `Add as ${isNight ? "a song" : "an item"}`,
      applies: (mark) => isSegment(mark) || (mark && !itemOf(mark)),
      act: (mark) => corrections.add(mark),
    },
    {
      key: "d",
      group: "List",
      text: "Remove",
      help: `Remove the ${noun} from the list`,
      applies: itemOf,
      isOffered: isWholeItem,
      act: (mark) => corrections.drop(itemOf(mark)),
    },
    marking("1", "solo", "A solo"),
    marking("2", "group", "A group"),
    marking("3", "speech", "Speech"),
    marking("4", "instrument", "Only instruments"),
  ];
}
