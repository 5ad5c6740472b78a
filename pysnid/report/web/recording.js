// One recording on the page: its marks, and which of them is chosen.
"use strict";

const assets = $("#recording").dataset.assets;
let recording, timeline;
let turns = []; // The sung ones, in order of time, as the other kinds of mark are.
let items = [];
let sounds = [];
let errors = [];

/** Shown again, the same recording keeps its zoom and plays on. */
function showRecording(given) {
  if (given.folder !== chosenRow.dataset.folder) return; // Another was chosen meanwhile.
  const isNew = given.folder !== recording?.folder;
  if (isNew) closeRecording("Click a turn, or the spectrogram, to listen.");
  recording = given;
  const lanes = lanesOf(recording);
  const marks = (kind) =>
    lanes.flatMap((lane) => (lane.kind === kind ? lane.marks : [])).sort((a, b) => a.start - b.start);
  [turns, items, sounds, errors] = ["singer", "items", "sound", "error"].map(marks);
  $("#recording").hidden = false;
  $("#name").textContent = recording.name;
  $("#score").textContent = recording.score;
  $("#doubts").textContent = recording.doubts.map((doubt) => `Warning: this file ${doubt}.`).join(" ");
  for (const look of ["unsure", "checked"])
    $(`#${look}`).hidden = !turns.some((turn) => turn.look === look);
  $("#error-keys").hidden = !errors.length;
  fillLists(lanes.filter((lane) => lane.kind === "singer"));
  if (isNew) {
    load(`${assets}/${recording.folder}/${recording.audio}`);
    timeline = new Timeline(recording, `${assets}/${recording.folder}`, playMark);
    timeline.follow(0);
  }
  timeline.show(lanes);
}

function closeRecording(message) {
  load();
  [recording, timeline, turns, items, sounds, errors] = [null, null, [], [], [], []];
  $("#recording").hidden = true;
  say(message);
  document.dispatchEvent(new Event("chosen"));
}

function choose(mark) {
  timeline.select(mark);
  markCurrent($("#queue"), mark?.row);
  say(...(mark?.texts ?? ["No singing"]));
  document.dispatchEvent(new Event("chosen"));
}

/** The player may land a moment before the time that it is given. */
function holds(mark, time) {
  return mark && mark.start - 0.05 <= time && time < mark.end;
}

function markAt(time, ...kinds) {
  return kinds.map((marks) => marks.findLast((mark) => holds(mark, time))).find(Boolean);
}

function playFrom(time, mark = markAt(time, turns, sounds), end = Infinity) {
  timeline.playhead = time; // A jump is no reason to turn the page.
  choose(mark);
  playAt(time, end);
}

/** Where people correct what they hear, it must still be the chosen one when they do. */
function playMark(mark) {
  const stops = document.body.matches(".review") && mark?.end > mark?.start;
  if (mark) playFrom(mark.start, mark, stops ? mark.end : Infinity);
}

function goTo(mark) {
  if (!mark) return;
  timeline.reveal(mark);
  playMark(mark);
}

/** The mark next to the chosen one, or else next to the playhead. */
function neighbour(marks, by) {
  const now = player.currentTime;
  const index = marks.indexOf(timeline?.current);
  if (index >= 0 && now > marks[index].start - 0.1 && now < marks[index].end + 0.5)
    return marks[index + by];
  return by > 0
    ? marks.find((mark) => mark.start >= now)
    : marks.findLast((mark) => mark.start < now);
}

/** What is chosen, and so the status line, keeps up with what is sounding. */
function followSound() {
  const [now, chosen] = [player.currentTime, timeline.current];
  timeline.follow(now);
  markCurrent($("#items"), markAt(now, items)?.row);
  if (player.seeking) return;
  for (const turn of turns) if (holds(turn, now)) noteHeard(turn, now);
  if (holds(chosen, now) || chosen?.stays) return;
  const next = markAt(now, chosen?.lane.kind === "items" ? items : [], turns, sounds);
  if (next !== chosen) choose(next);
}

function stepToItem(by) {
  const item = neighbour(items, by);
  goTo(item);
  bringIntoView(item?.row);
}

Object.assign(keys, {
  arrowleft: () => goTo(neighbour(turns, -1)),
  arrowright: () => goTo(neighbour(turns, 1)),
  j: () => stepToItem(-1),
  k: () => stepToItem(1),
  e: () => goTo(neighbour(errors, 1)),
  "shift+e": () => goTo(neighbour(errors, -1)),
  "+": () => timeline?.zoomBy(2),
  "=": () => timeline?.zoomBy(2),
  "-": () => timeline?.zoomBy(0.5),
  0: () => timeline?.zoomBy(0),
});
$("#ruler").onclick = $("#tiles").onclick = (event) => playFrom(timeline.timeAt(event));
$("#scroller").onscroll = () => timeline?.draw();
window.onresize = () => timeline?.fit();
$("#scroller").onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // A pinch on a trackpad counts as Ctrl.
  event.preventDefault();
  timeline.zoomBy(2 ** Math.max(-1, Math.min(1, -event.deltaY / 100)), timeline.timeAt(event));
};
player.addEventListener("sounding", () => timeline && followSound());
player.addEventListener("seeking", () => timeline?.follow(player.currentTime));
