// What an act has changed, for the page to show and to say.
"use strict";

/** The turns that have another singer now, and in words the voices that only have another number. */
function changedSince(before) {
  const isLabel = (name) => /^(singer|group)\d+$/.test(name);
  const pairs = turns.map((turn) => {
    const there = before.filter((old) => holds(old, (turn.start + turn.end) / 2));
    const old = there.find((old) => old.lane.name === turn.lane.name) ?? there[0];
    return { turn, was: old?.lane.name, now: turn.lane.name };
  });
  const longest = (side, other) => {
    const seconds = new Map();
    for (const { turn, [side]: key, [other]: value } of pairs) {
      const own = seconds.get(key) ?? seconds.set(key, new Map()).get(key);
      own.set(value, (own.get(value) ?? 0) + turn.end - turn.start);
    }
    return (key) => [...seconds.get(key)].sort((a, b) => b[1] - a[1])[0][0];
  };
  const [became, cameFrom] = [longest("was", "now"), longest("now", "was")];
  const isKept = ({ was, now }) =>
    was === now || (isLabel(was) && isLabel(now) && became(was) === now && cameFrom(now) === was);
  const shifted = pairs.filter((pair) => isKept(pair) && pair.was !== pair.now);
  return {
    changed: pairs.filter((pair) => !isKept(pair)).map(({ turn }) => turn),
    renumbered: [...new Set(shifted.map(({ was, now }) => `${was} is now ${now}`))],
  };
}

/** Of what followed from an act on a mark. */
function summary({ changed = [], renumbered = [] }, mark) {
  const others = changed.filter((turn) => !mark || !overlap(turn, mark));
  const seconds = others.reduce((sum, turn) => sum + turn.end - turn.start, 0);
  const noun = `${mark ? "other " : ""}${isNight ? "song" : "turn"}`;
  return [
    others.length && `${counted(others.length, noun)} relabelled, ${clock(seconds)} in all`,
    renumbered.length > 2 ? "The other labels are renumbered" : renumbered.join(", "),
  ];
}
