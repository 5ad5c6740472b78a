// The editor of one recording. It puts the timeline, the list and the panel around one selection.

import { setEditor } from "../edits.js";
import { learnSongs } from "../pages/friends.js";
import { cutTracks } from "../pages/handover.js";
import { tell } from "../parts/news.js";
import { Player } from "../parts/player.js";
import { editable, note, refillIfChanged } from "../parts/widgets.js";
import { project } from "../project.js";
import { get, post, Refusal } from "../server.js";
import { isolated, make } from "../shared/elements.js";
import { markAt } from "../shared/lanes.js";
import { Timeline } from "../shared/timeline.js";
import { actionsOn } from "./actions.js";
import { contents } from "./contents.js";
import { Corrections } from "./corrections.js";
import { enableDragging } from "./dragging.js";
import { headingOf } from "./heading.js";
import { inspector } from "./inspector.js";
import { askQuestions } from "./questions.js";
import { Selection } from "./selection.js";
import { transport } from "./transport.js";

const PLACE_MILLISECONDS = 3000;

/** `at` is a time to begin at, or "questions". By default it is where the person left off. */
export function openEditor(key, at) {
  const { isNight } = project.overview;
  const [selection, player] = [new Selection(), new Player()];
  const corrections = new Corrections(selection);
  const actions = actionsOn(selection, corrections, player);
  let timeline, notedPlace, isOpen = true;

  const controls = transport(selection, player, () => timeline);
  const [heading, sheet] = [make("div", { className: "stack", id: "heading" }), make("div", { className: "timeline" })];
  const panel = inspector(selection, corrections, actions);
  const stage = make("section", { id: "stage", className: "card", ariaLabel: "Timeline" }, controls.element, sheet);
  const element = make("div", { className: `editor ${isNight ? "of-night" : ""}` }, note("Opening…"));

  function show(recording) {
    const isNew = recording.duration !== timeline?.recording.duration;
    if (isNew) element.replaceChildren(heading, stage, panel, contents(selection, corrections, controls.goTo));
    // Drawing the same marks again would take away the signs of what the last edit has changed.
    const isSame = recording.version === selection.recording?.version;
    if (isSame) selection.recording = recording;
    else selection.show(recording);
    if (isNew) {
      timeline = new Timeline(sheet, recording, `report/${key}`, pick, listenFrom);
      enableDragging(timeline, selection, corrections, (mark) => player.play(mark));
    }
    timeline.recording = recording;
    if (timeline.lanes !== selection.lanes) {
      selection.lanes.forEach(addNameplate);
      timeline.show(selection.lanes);
    }
    if (recording.sound) player.load(`report/${key}/${recording.sound}`);
    if (!isSame) selection.choose(selection.chosen);
    refillIfChanged(heading, ...headingOf(selection, corrections, ask, neighbours()));
    if (isNew) begin(recording.place);
  }

  function begin(place) {
    const time = at && at !== "questions" ? Number(at) : place;
    if (at) history.replaceState(null, "", `#edit/${key}`);
    player.seek(time);
    const mark = time > 0 ? markAt(time, ...markLists()) : undefined;
    if (mark) timeline.reveal(mark);
    selection.choose(mark);
    notePlace();
    if (at === "questions") ask();
  }

  function addNameplate(lane) {
    if (!selection.person(lane.singer)) return;
    // A confirmed mark is the surest to carry a new name to all that this singer sings.
    const mark = lane.marks.find(({ confirmed }) => confirmed) ?? lane.marks[0];
    const rename = (anchor) => corrections.name(mark, anchor, selection.person(lane.singer), false);
    lane.nameplate = editable(make("bdi", {}, lane.name), `Name ${isolated(lane.name)}`, rename);
  }

  const markLists = () => (isNight ? [selection.items] : [selection.turns, selection.sounds]);

  /** A second click on a bar plays from that very place. */
  function pick(mark, time) {
    const from = mark === selection.chosen ? Math.max(mark.start, time) : mark.start;
    timeline.playhead = from; // A jump is no reason to turn the page.
    selection.choose(mark);
    player.play(mark, from);
  }

  function listenFrom(time) {
    if (!selection.chosen) selection.choose(markAt(time, ...markLists()));
    timeline.playhead = time;
    player.seek(time);
    player.play();
  }

  function neighbours() {
    const ready = project.overview.recordings.filter(({ isReady }) => isReady);
    const index = ready.findIndex((recording) => recording.key === key);
    return [ready[index - 1], ready[index + 1]];
  }

  function goToNeighbour(index, rest = "") {
    if (neighbours()[index]) location.hash = `edit/${neighbours()[index].key}${rest}`;
  }

  function ask() {
    player.pause();
    askQuestions(key, neighbours()[1] && (() => goToNeighbour(1, "/questions")));
  }

  async function reload() {
    const editsSent = project.editsSent;
    try {
      const recording = await get(`recordings/${key}`);
      if (isOpen && editsSent === project.editsSent) show(recording); // Or else it may be out of date.
    } catch (error) {
      if (!(error instanceof Refusal) || timeline) throw error;
      element.replaceChildren(note(error.message));
    }
  }

  function notePlace() {
    if (!timeline || player.time === notedPlace) return;
    notedPlace = player.time;
    post(`places/${key}`, notedPlace).catch(() => {}); // The foot of the page says if pysnid has gone.
  }

  /** A copy of the sound that had to be made first is there when its job has ended. */
  function awaitSound() {
    const isCopying = project.state.jobs.length > 0;
    if (wasCopying && !isCopying && !selection.recording?.sound) reload();
    wasCopying = isCopying;
  }

  let wasCopying = true;
  const leaving = new AbortController();
  const timer = setInterval(notePlace, PLACE_MILLISECONDS);
  window.addEventListener("pagehide", notePlace, { signal: leaving.signal });
  project.addEventListener("state", () => timeline && awaitSound(), { signal: leaving.signal });
  selection.addEventListener("chosen", () => {
    timeline.select(selection.chosen);
    player.changePart(selection.chosen);
  });
  player.addEventListener("moved", () => {
    timeline?.follow(player.time);
    panel.update();
  });
  setEditor({ key, show, reload });
  reload();

  function leave() {
    notePlace();
    isOpen = false;
    clearInterval(timer);
    leaving.abort();
    setEditor(null);
    player.close();
  }

  const onChosen = ({ key: letter, text, help = text, applies, act }) => ({
    keys: [letter],
    text: help.replace("…", ""),
    act: () => (applies(selection.chosen) ? act(selection.chosen, panel) : tell("First choose something that this key applies to.")),
  });
  const ofNight = [
    { keys: ["w"], text: "Cut the tracks", act: () => cutTracks() },
    { keys: ["v"], text: "Remember the singers for next time", act: learnSongs },
  ];
  const ofTapes = [
    { keys: ["p"], text: "Open the previous recording", act: () => goToNeighbour(0) },
    { keys: ["n"], text: "Open the next recording", act: () => goToNeighbour(1) },
  ];
  const all = [...controls.shortcuts, ...actions.map(onChosen), { keys: ["q"], text: "Answer questions", act: ask }, ...(isNight ? ofNight : ofTapes)];
  const shortcuts = all.map((shortcut) => ({ ...shortcut, act: () => timeline && shortcut.act() }));
  return { element, shortcuts, refresh: reload, leave };
}
