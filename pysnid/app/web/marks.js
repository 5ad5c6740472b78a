// What the chosen mark is, for an act on it.
"use strict";

/** What is now where a mark was. A duet has two marks there, and `holds` is lax about a short turn. */
function counterpart(mark) {
  const middle = (mark.start + mark.end) / 2;
  const kinds = { items: [items], stretch: [[mark]], sound: [sounds, turns] }[mark.lane.kind] ?? [turns, sounds];
  const inLane = kinds[0].filter(({ lane }) => lane.name === mark.lane.name);
  return (
    inLane.find(({ start, end }) => start === mark.start && end === mark.end) ??
    inLane.find(({ start, end }) => start <= middle && middle < end) ??
    markAt(middle, ...kinds)
  );
}

function describe(mark) {
  return mark && [mark.start, mark.end, mark.lane.name, mark.title, mark.singer].join();
}

function overlap(one, other) {
  return one.start < other.end && other.start < one.end;
}

function target(mark) {
  const on = { items: "item", stretch: "stretch" }[mark.lane.kind] ?? (isNight ? "item" : "turn");
  return { on, span: [mark.start, mark.end], singer: singerOf(mark) ?? mark.lane.name };
}

/** The one who sings the most in it. */
function singerOf(mark) {
  if (!mark || mark.lane.kind === "sound") return undefined;
  if (mark.lane.kind === "singer") return mark.lane.name;
  const shared = (turn) => Math.min(turn.end, mark.end) - Math.max(turn.start, mark.start);
  const inside = turns.filter((turn) => overlap(turn, mark));
  const credited = inside.filter((turn) => mark.singer?.includes(turn.lane.name));
  return (credited.length ? credited : inside).sort((a, b) => shared(b) - shared(a))[0]?.lane.name;
}
