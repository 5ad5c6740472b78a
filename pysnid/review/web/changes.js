// What an act has changed, for the page to show and to say.
"use strict";

/** A voice that has only been renumbered has not changed. */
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
  return pairs.filter((pair) => !isKept(pair)).map(({ turn }) => turn);
}

function summary(changed, mark) {
  if (!changed.length) return "";
  const seconds = changed.reduce((sum, turn) => sum + turn.end - turn.start, 0);
  const noun = `${mark ? "other " : ""}${isNight ? "song" : "turn"}`;
  return `${counted(changed.length, noun)} relabelled, ${clock(seconds)} in all`;
}
