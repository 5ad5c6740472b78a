// Choosing any segment of a recording, and dragging the edges of what is chosen.
"use strict";

const LEAST_DRAG = 5; // Pixels.
const LEAST_SECONDS = 0.1;

function chooseSegment(from, to) {
  const [start, end] = [Math.min(from, to), Math.max(from, to)].map((t) => Number(t.toFixed(3)));
  const lane = { kind: "segment", name: "" };
  choose({ start, end, lane, stays: true, texts: ["Segment", times(start, end)] });
}

function showChosen(span = timeline?.current) {
  $("#chosen").hidden = !span;
  if (span) timeline.place($("#chosen"), span.start, span.end);
}

/** The mark's span with one edge at another time. */
function withEdge({ start, end }, edge, time) {
  return edge === "start" ? { start: time, end } : { start, end: time };
}

function moveEdge(mark, edge, time) {
  const { start, end } = withEdge(mark, edge, time);
  if (end - start < LEAST_SECONDS) return showChosen(), tell("An item or turn must end after it starts", true);
  if (mark.lane.kind === "segment") return chooseSegment(start, end);
  const done = `Moved the ${edge} to ${clock(time, 1)}`;
  send({ verb: "move", to: [start, end] }, mark, done).then(() => showChosen());
}

/** Tells of each time that the pointer is at, once it has really moved, and then of the last. */
function drag(down, onMove, onEnd) {
  const timeAt = (event) => Math.max(0, Math.min(timeline.duration, timeline.timeAt(event)));
  const dragging = new AbortController();
  const listen = (type, listener) => addEventListener(type, listener, { signal: dragging.signal });
  let hasMoved = false;
  listen("pointermove", (event) => {
    hasMoved ||= Math.abs(event.clientX - down.clientX) >= LEAST_DRAG;
    if (hasMoved) onMove(timeAt(event));
  });
  listen("pointercancel", () => (dragging.abort(), showChosen()));
  listen("pointerup", (event) => {
    if (hasMoved) {
      // The click that ends a drag would start the player.
      addEventListener("click", (click) => click.stopPropagation(), { capture: true, signal: dragging.signal });
      onEnd(timeAt(event));
    }
    setTimeout(() => dragging.abort());
  });
}

function segmentEdge(edge) {
  if (!timeline) return;
  const [now, chosen] = [player.currentTime, timeline.current];
  const other = chosen?.stays ? chosen[edge === "start" ? "end" : "start"] : now;
  if (edge === "start") chooseSegment(now, other > now ? other : Math.min(now + 1, timeline.duration));
  else chooseSegment(other < now ? other : Math.max(0, now - 1), now);
}

for (const handle of $$(".edge")) {
  handle.onpointerdown = (event) => {
    const [mark, { edge }] = [timeline.current, handle.dataset];
    player.pause(); // Or else the choice would move on with the sound.
    event.preventDefault();
    drag(event, (time) => showChosen(withEdge(mark, edge, time)), (time) => moveEdge(mark, edge, time));
  };
}

$("#tiles").onpointerdown = (event) => {
  if (event.pointerType === "touch") return; // A finger scrolls.
  const from = timeline.timeAt(event);
  const extend = (time) => chooseSegment(from, time);
  drag(event, extend, (time) => (extend(time), playMark(timeline.current)));
};

Object.assign(keys, {
  "<": () => skip(-0.1),
  ">": () => skip(0.1),
  i: () => segmentEdge("start"),
  o: () => segmentEdge("end"),
  escape: () => timeline?.current?.stays && choose(markAt(player.currentTime, turns, sounds)),
});
document.addEventListener("chosen", () => showChosen());
