// Dragging on the timeline: a bar, one of its edges, or a new selection.

import { clock, make } from "../shared/elements.js";
import { isSegment } from "./selection.js";

const LEAST_DRAG = 5; // Pixels.
const EDGE = 6;

/** `play` plays a mark. */
export function enableDragging(timeline, selection, corrections, play) {
  const handles = ["start", "end"].map((edge) => make("i", { className: `edge ${edge}`, title: `Drag to move the ${edge}` }));
  const readout = make("b", {});
  const frame = make("div", { id: "chosen", hidden: true }, ...handles, readout);
  timeline.sheet.append(frame);

  function showFrame(span = selection.chosen, text = "") {
    frame.hidden = !span;
    readout.textContent = text;
    if (span) timeline.place(frame, span.start, span.end);
  }

  const within = (time) => Math.max(0, Math.min(timeline.duration, time));
  const timeAt = (event) => within(timeline.timeAt(event));

  /** Tells of each place of the pointer once it has really moved, and then of the last. Esc gives up. */
  function follow(down, onMove, onEnd) {
    const dragging = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, { signal: dragging.signal, capture: true });
    let [hasMoved, isGivenUp] = [false, false];
    const tidy = () => {
      showFrame();
      for (const lane of timeline.lanes) lane.element.classList.remove("is-target");
    };
    listen("pointermove", (event) => {
      hasMoved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= LEAST_DRAG;
      if (hasMoved && !isGivenUp) onMove(event);
    });
    listen("keydown", (event) => {
      event.stopPropagation();
      if (event.key !== "Escape") return;
      isGivenUp = true;
      tidy();
    });
    listen("pointercancel", () => {
      dragging.abort();
      tidy();
    });
    listen("pointerup", (event) => {
      setTimeout(() => dragging.abort());
      if (!hasMoved) return;
      listen("click", (click) => click.stopPropagation()); // It would start the player.
      Promise.resolve(isGivenUp || onEnd(event)).finally(tidy);
    });
  }

  function dragEdge(down, mark, edge) {
    const timeOf = (event) => within(mark[edge] + timeline.timeAt(event) - timeline.timeAt(down));
    const show = (event) => showFrame({ ...mark, [edge]: timeOf(event) }, clock(timeOf(event), 1));
    follow(down, show, (event) => {
      selection.choose(mark);
      show(event);
      return corrections.move(mark, { [edge]: timeOf(event) });
    });
  }

  /** Sideways it moves in time. Onto another singer's lane it keeps its times, and is theirs. */
  function dragBar(down, mark) {
    function outcome(event) {
      const isUnder = ({ element }) => {
        const { top, bottom } = element.getBoundingClientRect();
        return top <= event.clientY && event.clientY < bottom;
      };
      const lane = timeline.lanes.find((each) => each.singer && each !== mark.lane && isUnder(each));
      const isSideways = isUnder(mark.lane) && Math.abs(event.clientX - down.clientX) >= LEAST_DRAG;
      const shift = Math.max(-mark.start, Math.min(timeline.duration - mark.end, timeAt(event) - timeAt(down)));
      return { lane, span: isSideways ? { start: mark.start + shift, end: mark.end + shift } : undefined };
    }
    function show(event) {
      const { lane, span } = outcome(event);
      for (const each of timeline.lanes) each.element.classList.toggle("is-target", each === lane);
      showFrame(span ?? mark, lane ? `Give to ${lane.name}` : span ? clock(span.start, 1) : "");
    }
    follow(down, show, (event) => {
      const { lane, span } = outcome(event);
      selection.choose(mark);
      show(event);
      return lane ? corrections.giveTo(mark, lane) : span && corrections.move(mark, span);
    });
  }

  function edgeAt(mark, { clientX }) {
    const { left, right, width } = mark.element.getBoundingClientRect();
    if (width < 4 * EDGE) return undefined;
    return clientX < left + EDGE ? "start" : clientX > right - EDGE ? "end" : undefined;
  }

  function barAt({ target }) {
    const lane = timeline.lanes.find(({ element }) => element === target.parentElement);
    return lane?.marks.find(({ element }) => element === target);
  }

  timeline.sheet.onpointermove = (event) => {
    const mark = barAt(event);
    if (mark) mark.element.style.cursor = edgeAt(mark, event) ? "ew-resize" : "";
  };

  timeline.sheet.onpointerdown = (down) => {
    const [mark, handle] = [barAt(down), handles.indexOf(down.target)];
    if (down.button !== 0) return;
    if (handle >= 0) return dragEdge(down, selection.chosen, handle ? "end" : "start");
    // A finger scrolls, except on the bar that is chosen.
    if (down.pointerType === "touch" && (!mark || mark !== selection.chosen)) return;
    if (mark) return edgeAt(mark, down) ? dragEdge(down, mark, edgeAt(mark, down)) : dragBar(down, mark);
    const select = (event) => selection.chooseSegment(timeAt(down), timeAt(event));
    follow(down, select, (event) => {
      select(event);
      play(selection.chosen);
    });
  };

  selection.addEventListener("chosen", () => {
    showFrame();
    frame.classList.toggle("segment", isSegment(selection.chosen));
  });
}
