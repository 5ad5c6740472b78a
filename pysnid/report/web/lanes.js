// From a recording's data to its lanes.
// A lane is {name, kind, colour, marks}, and a mark {lane, start, end, texts, look, height, label}.

import { clock } from "./elements.js";

/** `noun` is what the page calls an item. */
export function lanesOf(recording, noun = "Item") {
  const heading = (name) => ({ name, kind: "title", colour: "", marks: [] });
  const lanes = recording.singers.map((lane) => turnLane(lane, "singer"));
  if (recording.items.length) lanes.unshift(itemLane(recording.items, noun));
  if (recording.votes.length) lanes.push(voteLane(recording.votes));
  lanes.push(...recording.sounds.map((lane) => turnLane(lane, "sound")));
  if (recording.score) {
    lanes.push(heading("Reference"), ...recording.reference.map((lane) => turnLane(lane, "true")));
    lanes.push(heading("Errors"), ...recording.errors.map((lane) => turnLane(lane, "error")));
  }
  for (const lane of lanes) for (const mark of lane.marks) mark.lane = lane;
  return lanes;
}

export function times(start, end) {
  return `${clock(start, 1)} to ${clock(end, 1)}`;
}

function turnLane(lane, kind) {
  const marks = lane.turns.map(([start, end, confidence, look]) => {
    const percent = confidence === null ? "" : `${Math.floor(100 * confidence + 1e-6)} % sure`;
    const trust = kind !== "singer" ? "" : look === "checked" ? look : percent;
    const texts = [lane.name, times(start, end), trust];
    const confirmed = look === "checked";
    return { start, end, confidence, confirmed, trust, texts, look: kind === "singer" ? look : "" };
  });
  return { ...lane, kind, marks };
}

function itemLane(listed, noun) {
  const marks = listed.map((item, index) => ({
    ...item,
    index,
    label: item.title || `${index + 1}`,
    texts: [`${noun} ${index + 1}`, item.title, item.singer, item.kind],
  }));
  return { name: `${noun}s`, kind: "items", colour: "#9d978866", marks };
}

function voteLane(votes) {
  const most = votes.reduce((most, [, count]) => Math.max(most, count), 1);
  const marks = votes.map(([time, count]) => {
    const texts = [`Boundary at ${clock(time, 1)}`, `votes: ${count}`];
    return { start: time, end: time, texts, height: count / most };
  });
  return { name: "DCAP votes", kind: "votes", colour: "#636a74", marks };
}

/** The marks of all lanes of one kind, in order of time. */
export function marksOf(lanes, kind) {
  const marks = lanes.filter((lane) => lane.kind === kind).flatMap((lane) => lane.marks);
  return marks.sort((a, b) => a.start - b.start);
}

/** The player may land a moment before the time that it is given. */
export function holds(mark, time) {
  return mark && mark.start - 0.05 <= time && time < mark.end;
}

/** Finds the mark at a time, in the first of the lists that has one. */
export function markAt(time, ...lists) {
  return lists.map((marks) => marks.findLast((mark) => holds(mark, time))).find(Boolean);
}

/** The mark next to the chosen one, or else next to the playhead. `by` is 1 or -1. */
export function neighbour(marks, by, chosen, now) {
  const index = marks.indexOf(chosen);
  if (index >= 0 && now > chosen.start - 0.1 && now < chosen.end + 0.5) return marks[index + by];
  return by > 0
    ? marks.find((mark) => mark.start >= now)
    : marks.findLast((mark) => mark.start < now);
}
