// What the chosen mark is, for an edit of it. A mark is a turn, a sound, an item or any segment.
"use strict";

const isSegment = (mark) => mark?.lane.kind === "segment";
const isItem = (mark) => mark?.lane.kind === "items";
const middleOf = (mark) => (mark.start + mark.end) / 2;
const overlap = (one, other) => one.start < other.end && other.start < one.end;

/** Two singers may share a name, and a singer may be called "Speech". */
const isSameLane = (one, other) => one.singer === other.singer && one.name === other.name;

function itemOf(mark) {
  return mark && (isItem(mark) ? mark : markAt(middleOf(mark), items));
}

/** What is now where a mark was. A duet has two marks there, and `holds` is lax about a short turn. */
function counterpart(mark) {
  const middle = middleOf(mark);
  const kinds = { items: [items], segment: [[mark]], sound: [sounds, turns] }[mark.lane.kind] ?? [turns, sounds];
  const inLane = kinds[0].filter(({ lane }) => (lane.singer ? lane.singer === mark.lane.singer : lane.name === mark.lane.name));
  const hasSameTimes = ({ start, end }) => start === mark.start && end === mark.end;
  return (
    inLane.find(hasSameTimes) ??
    inLane.find(({ start, end }) => start <= middle && middle < end) ??
    kinds[0].find((other) => hasSameTimes(other) && other.look?.includes("changed")) ??
    markAt(middle, ...kinds)
  );
}

/** A text that changes when the mark does. */
function describe(mark) {
  return mark && [mark.start, mark.end, mark.lane.singer, mark.lane.name, mark.title, mark.singer].join();
}

/** The mark as the server takes it. A night has no turns, so a singer's mark stands for the song. */
function target(mark) {
  const on = { items: "item", segment: "segment" }[mark.lane.kind] ?? (isNight ? "item" : "turn");
  return { on, span: [mark.start, mark.end], singer: singerOf(mark)?.id ?? null };
}

/** Whoever sings the most in it, as one of the recording's `people`. */
function singerOf(mark) {
  if (!mark || mark.lane.kind === "sound") return undefined;
  const person = (id) => recording.people.find((person) => person.id === id);
  if (mark.lane.kind === "singer") return person(mark.lane.singer);
  const shared = (turn) => Math.min(turn.end, mark.end) - Math.max(turn.start, mark.start);
  const inside = turns.filter((turn) => overlap(turn, mark)).sort((a, b) => shared(b) - shared(a));
  const credited = inside.find((turn) => mark.singers?.includes(turn.lane.singer));
  return person(credited?.lane.singer ?? mark.singers?.[0] ?? inside[0]?.lane.singer);
}

/** Whether a person has vouched for it. A segment is confirmed when all the singing in it is. */
function isConfirmed(mark) {
  if (!isSegment(mark)) return Boolean(mark?.confirmed);
  const inside = turns.filter((turn) => overlap(turn, mark));
  return inside.length > 0 && inside.every((turn) => turn.confirmed);
}
