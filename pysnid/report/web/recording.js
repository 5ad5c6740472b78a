// One recording on the page: its marks, and which of them is chosen.
"use strict";

const assets = $("#recording").dataset.assets;
let recording, timeline;
let turns = []; // The sung ones, in order of time, as the other kinds of mark are.
let items = [];
let sounds = [];
let errors = [];

/** A recording's script calls this with its data. */
function showRecording(given) {
  if (given.folder !== chosenRow.dataset.folder) return; // Another was chosen meanwhile.
  closeRecording("Click a turn, or the spectrogram, to listen.");
  recording = given;
  const lanes = lanesOf(recording);
  [turns, items, sounds, errors] = ["singer", "items", "sound", "error"].map((kind) => marksOf(lanes, kind));
  $("#recording").hidden = false;
  $("#name").textContent = recording.name;
  $("#score").textContent = recording.score;
  $("#doubts").textContent = recording.doubts.map((doubt) => `Warning: this file ${doubt}.`).join(" ");
  for (const look of ["unsure", "checked"])
    $(`#${look}`).hidden = !turns.some((turn) => turn.look === look);
  $("#error-keys").hidden = !errors.length;
  fillLists(lanes.filter((lane) => lane.kind === "singer"));
  const folder = `${assets}/${recording.folder}`;
  load(`${folder}/${recording.audio}`);
  timeline = new Timeline($(".timeline"), recording, folder, playMark, playFrom);
  timeline.show(lanes);
}

function closeRecording(message) {
  load();
  [recording, timeline, turns, items, sounds, errors] = [null, null, [], [], [], []];
  $("#recording").hidden = true;
  say(message);
}

function choose(mark) {
  timeline.select(mark);
  markCurrent($("#queue"), mark?.row);
  say(...(mark?.texts ?? ["No singing"]));
}

function playFrom(time, mark = markAt(time, turns, sounds)) {
  timeline.playhead = time; // A jump is no reason to turn the page.
  choose(mark);
  playAt(time);
}

function playMark(mark) {
  playFrom(mark.start, mark);
}

function goTo(mark) {
  if (!mark) return;
  timeline.reveal(mark);
  playMark(mark);
}

function beside(marks, by) {
  return neighbour(marks, by, timeline?.current, player.currentTime);
}

/** What is chosen, and so the status line, keeps up with what is sounding. */
function followSound() {
  const [now, chosen] = [player.currentTime, timeline.current];
  timeline.follow(now);
  markCurrent($("#items"), markAt(now, items)?.row);
  if (player.seeking) return;
  for (const turn of turns) if (holds(turn, now)) noteHeard(turn, now);
  if (holds(chosen, now)) return;
  const next = markAt(now, chosen?.lane.kind === "items" ? items : [], turns, sounds);
  if (next !== chosen) choose(next);
}

function stepToItem(by) {
  const item = beside(items, by);
  goTo(item);
  bringIntoView(item?.row);
}

Object.assign(keys, {
  arrowleft: () => goTo(beside(turns, -1)),
  arrowright: () => goTo(beside(turns, 1)),
  j: () => stepToItem(-1),
  k: () => stepToItem(1),
  e: () => goTo(beside(errors, 1)),
  "shift+e": () => goTo(beside(errors, -1)),
  "+": () => timeline?.zoomBy(2),
  "=": () => timeline?.zoomBy(2),
  "-": () => timeline?.zoomBy(0.5),
  0: () => timeline?.zoomBy(0),
});
player.addEventListener("sounding", () => timeline && followSound());
player.addEventListener("seeking", () => timeline?.follow(player.currentTime));
