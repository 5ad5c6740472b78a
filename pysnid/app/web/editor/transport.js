// Playing, stepping and zooming: the bar above the timeline, and its keys.

import { tell } from "../parts/news.js";
import { button, row } from "../parts/widgets.js";
import { itemNoun, project } from "../project.js";
import { clock, make } from "../shared/elements.js";
import { neighbour } from "../shared/lanes.js";
import { isSegment } from "./selection.js";

/** `timeline` gives the timeline, once there is one. Returns {element, shortcuts, goTo}. */
export function transport(selection, player, timeline) {
  const { isNight } = project.overview;
  const visited = new Set();

  function goTo(mark) {
    if (!mark) return;
    timeline().reveal(mark);
    timeline().playhead = mark.start; // A jump is no reason to turn the page.
    selection.choose(mark);
    player.play(mark);
  }

  function step(marks, by) {
    const chosen = marks === selection.items ? selection.itemOf(selection.chosen) : selection.chosen;
    goTo(marks.includes(selection.chosen) ? marks[marks.indexOf(chosen) + by] : neighbour(marks, by, chosen, player.time));
  }

  /** Goes through all that is not confirmed, the least certain first. */
  function nextDoubt() {
    const open = (isNight ? selection.items : selection.turns).filter((mark) => !mark.confirmed);
    if (!open.length) return tell("Everything here is confirmed.");
    const keyOf = (mark) => `${mark.start} ${mark.lane.singer}`;
    if (open.every((mark) => visited.has(keyOf(mark)))) visited.clear();
    open.sort((a, b) => (a.confidence ?? 1) - (b.confidence ?? 1));
    const next = open.find((mark) => !visited.has(keyOf(mark)));
    visited.add(keyOf(next));
    goTo(next);
  }

  function togglePlaying() {
    if (player.isPlaying) player.pause();
    else if (player.isLooping && selection.chosen) player.play(selection.chosen);
    else player.play();
  }

  function toggleLooping() {
    player.isLooping = !player.isLooping;
    loop.ariaPressed = String(player.isLooping);
    if (player.isLooping && selection.chosen) player.play(selection.chosen);
  }

  /** Starts or ends a selection at the playhead. */
  function selectTo(edge) {
    const now = player.time;
    const other = isSegment(selection.chosen) ? selection.chosen[edge === "start" ? "end" : "start"] : now;
    if (edge === "start") selection.chooseSegment(now, other > now ? other : Math.min(now + 1, selection.recording.duration));
    else selection.chooseSegment(other < now ? other : Math.max(0, now - 1), now);
  }

  const zoom = (factor) => () => timeline().zoomBy(factor);
  const skip = (seconds) => () => player.seek(player.time + seconds);
  const stepper = (text, ariaLabel, onclick, className = "button") => {
    const element = button(text, onclick, { ariaLabel, title: ariaLabel, className });
    element.dataset.repeats = "";
    return element;
  };
  const steps = () => (isNight ? selection.items : selection.turns);
  const stepNoun = isNight ? "song" : "turn";

  const toggle = stepper("Play", null, togglePlaying, "button main toggle");
  const loop = button("Loop", toggleLooping, { ariaPressed: "false", title: "Play what is chosen again and again" });
  const time = make("span", { id: "time" });
  const slider = make("input", { type: "range", min: 0, step: "any", ariaLabel: "Place in the recording", className: "grows" });
  slider.oninput = () => player.seek(Number(slider.value));
  const element = row(
    toggle,
    stepper("‹", `Previous ${stepNoun}`, () => step(steps(), -1)),
    stepper("›", `Next ${stepNoun}`, () => step(steps(), 1)),
    loop,
    time,
    slider,
    button("Select from here", () => selectTo("start"), { className: "button touch" }),
    button("to here", () => selectTo("end"), { className: "button touch", ariaLabel: "Select to here" }),
    button("Next doubt", nextDoubt, { title: "Go to the least certain part that you have not heard" }),
    stepper("−", "Zoom out", zoom(0.5)),
    stepper("+", "Zoom in", zoom(2)),
    button("Whole", zoom(0), { title: "Show the whole recording" }),
  );
  element.id = "transport";

  function showTime() {
    if (!selection.recording) return;
    const word = player.isPlaying ? "Pause" : "Play";
    if (toggle.textContent !== word) toggle.textContent = word;
    time.textContent = `${clock(player.time, 1)} of ${clock(selection.recording.duration)}`;
    Object.assign(slider, { max: selection.recording.duration, value: player.time, ariaValueText: clock(player.time) });
  }

  player.addEventListener("moved", showTime);
  selection.addEventListener("chosen", showTime);
  const repeats = true;
  const shortcuts = [
    { keys: [" "], text: "Play or pause", act: togglePlaying },
    { keys: ["x"], text: "Loop what is chosen", act: toggleLooping },
    { keys: ["arrowleft"], text: `Choose the previous ${stepNoun}`, act: () => step(steps(), -1), repeats },
    { keys: ["arrowright"], text: `Choose the next ${stepNoun}`, act: () => step(steps(), 1), repeats },
    { keys: ["j"], text: `Choose the previous ${itemNoun()}`, act: () => step(selection.items, -1), repeats },
    { keys: ["k"], text: `Choose the next ${itemNoun()}`, act: () => step(selection.items, 1), repeats },
    { keys: ["u"], text: "Go to the next doubt", act: nextDoubt },
    { keys: ["shift+arrowleft"], text: "Go back 5 seconds", act: skip(-5), repeats },
    { keys: ["shift+arrowright"], text: "Go on 5 seconds", act: skip(5), repeats },
    { keys: ["<"], text: "Go back a tenth of a second", act: skip(-0.1), repeats },
    { keys: [">"], text: "Go on a tenth of a second", act: skip(0.1), repeats },
    { keys: ["i"], text: "Select from the playhead", act: () => selectTo("start") },
    { keys: ["o"], text: "Select up to the playhead", act: () => selectTo("end") },
    { keys: ["escape"], text: "Choose nothing", act: () => selection.choose(undefined) },
    { keys: ["+", "="], text: "Zoom in", act: zoom(2), repeats },
    { keys: ["-"], text: "Zoom out", act: zoom(0.5), repeats },
    { keys: ["0"], text: "Show the whole recording", act: zoom(0) },
  ];
  return { element, shortcuts, goTo };
}
