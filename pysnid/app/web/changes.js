// What an edit has changed in the open recording, for the page to show and to say.
"use strict";

/** The turns that have another singer or another name than they had among the turns `before`. */
function changedSince(before) {
  return turns.filter((turn) => {
    const earlier = before.filter((old) => holds(old, middleOf(turn)));
    return !earlier.some((old) => isSameLane(old.lane, turn.lane));
  });
}

/** Says what has followed from an edit of a mark, beyond the mark itself. */
function summary(changed, mark) {
  const others = changed.filter((turn) => !mark || !overlap(turn, mark));
  if (!others.length) return "";
  const seconds = others.reduce((sum, turn) => sum + turn.end - turn.start, 0);
  const noun = `${mark ? "other " : ""}${isNight ? "song" : "turn"}`;
  return `${counted(others.length, noun)} relabelled, ${clock(seconds)} in all`;
}
