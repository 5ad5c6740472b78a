// Chooses a recording, fills its timeline and its lists, and plays its turns.
"use strict";

const MAX_LISTED = 200;
const assets = $("#recording").dataset.assets;
let chosenRow, timeline, lastListed;
let turns = []; // The sung ones, in order of time.
let items = [];
let queue = []; // Those in the list, the least certain first.

function chooseRecording() {
  const rows = $$("#recordings tbody tr");
  chosenRow = rows.find((row) => `#${row.dataset.folder}` === location.hash) ?? rows[0];
  if (!chosenRow) return;
  markCurrent($("nav"), chosenRow);
  chosenRow.scrollIntoView({ block: "nearest" });
  const src = `${assets}/${chosenRow.dataset.folder}/turns.js`;
  const script = document.head.appendChild(make("script", { src }));
  script.onload = () => script.remove();
  script.onerror = () => {
    $("#recording").hidden = true;
    audio.pause();
    say(`Cannot read ${src}. Was it moved or renamed?`);
  };
}

/** Called by a recording's turns.js. */
function showRecording(recording) {
  if (recording.folder !== chosenRow.dataset.folder) return; // Another was chosen meanwhile.
  const folder = `${assets}/${recording.folder}`;
  const singers = recording.singers.map((lane) => turnLane(lane, "singer"));
  turns = singers.flatMap((lane) => lane.marks).sort((a, b) => a.start - b.start);
  audio.src = `${folder}/${recording.audio}`;
  say(turns.length ? "Click a turn to hear it." : "Click the spectrogram to listen.");
  $("#recording").hidden = false;
  $("#name").textContent = recording.name;
  $("#score").textContent = recording.score;
  for (const look of ["unsure", "checked"])
    $(`#${look}`).hidden = !turns.some((t) => t.look === look);
  listItems(recording.items);
  listTimeSung(singers);
  listTurns();

  const heading = (name) => ({ name, kind: "title", colour: "", marks: [] });
  const lanes = [...singers];
  if (recording.votes.length) lanes.push(voteLane(recording.votes));
  lanes.push(...recording.sounds.map((lane) => turnLane(lane, "thin")));
  if (recording.score) {
    lanes.push(heading("Reference"), ...recording.reference.map((lane) => turnLane(lane, "true")));
    lanes.push(heading("Errors"), ...recording.errors.map((lane) => turnLane(lane, "thin")));
  }
  timeline = new Timeline(recording, folder, lanes, playMark);
  timeline.follow(0);
}

function turnLane(lane, kind) {
  const marks = lane.turns.map(([start, end, confidence, look]) => {
    const percent = confidence === null ? "" : `${Math.floor(100 * confidence + 1e-6)} % sure`;
    const trust = kind !== "singer" ? "" : look === "checked" ? look : percent;
    const text = [lane.name, `${clock(start, 1)} to ${clock(end, 1)}`, trust]
      .filter(Boolean)
      .join(" · ");
    return { lane, start, end, confidence, trust, text, look: kind === "singer" ? look : "" };
  });
  return { ...lane, kind, marks };
}

function voteLane(votes) {
  const most = votes.reduce((most, [, count]) => Math.max(most, count), 1);
  const marks = votes.map(([time, count]) => {
    const text = `Boundary at ${clock(time, 1)} · votes: ${count}`;
    return { start: time, end: time, text, height: count / most };
  });
  return { name: "DCAP votes", kind: "votes", colour: "#636a74", marks };
}

function cell(className, ...children) {
  return make("td", { className }, ...children);
}

function singerCell({ name, colour }) {
  const style = `--colour: ${colour}`;
  return cell("clipped", make("span", { className: "swatch", title: name, style }, name));
}

function listItems(listed) {
  items = listed;
  for (const [index, item] of items.entries()) {
    const texts = [item.title, item.singer].filter(Boolean);
    const isolated = texts.flatMap((text) => [make("bdi", {}, text), " · "]);
    const cells = [
      cell("number note", `${index + 1}`),
      cell("number", make("button", { className: "play" }, clock(item.start))),
      cell("what", ...isolated, make("span", { className: "note" }, item.kind)),
      cell("number note", clock(item.end - item.start)),
    ];
    item.text = [`Item ${index + 1}`, ...texts, item.kind].join(" · ");
    item.row = make("tr", { onclick: () => goToItem(item) }, ...cells);
  }
  $("#items").replaceChildren(...items.map((item) => item.row));
  $("#contents").hidden = !items.length;
}

function goToItem(item) {
  if (!item) return;
  timeline.reveal(item);
  playFrom(item.start);
  say(item.text);
}

function stepToItem(index) {
  const row = items[index]?.row;
  goToItem(items[index]);
  if (row) $("#contents .list").scrollTop = row.offsetTop - 2 * row.offsetHeight;
}

/** The player may land a moment before the time that it is given. */
function itemIndex() {
  return items.findLastIndex((item) => item.start <= audio.currentTime + 0.05);
}

function listTimeSung(singers) {
  const longestFirst = [...singers].sort((a, b) => b.seconds - a.seconds);
  const rows = longestFirst.map((lane) => {
    const style = `--colour: ${lane.colour}; width: ${(100 * lane.seconds) / longestFirst[0].seconds}%`;
    const count = `${lane.turns.length} turn${lane.turns.length === 1 ? "" : "s"}`;
    const cells = [cell("bar", make("i", { style })), cell("number", clock(lane.seconds))];
    return make("tr", {}, singerCell(lane), ...cells, cell("number note", count));
  });
  $("#time-sung").replaceChildren(
    ...(rows.length ? rows : [make("tr", {}, cell("", "No singing was found."))]),
  );
}

function listTurns() {
  const certainty = (turn) => (turn.look === "checked" ? 3 : (turn.confidence ?? 2));
  queue = [...turns].sort((a, b) => certainty(a) - certainty(b)).slice(0, MAX_LISTED);
  const title = queue.some((turn) => certainty(turn) <= 1) ? "Least certain turns" : "Turns";
  const part = queue.length < turns.length ? ` (${queue.length} of ${turns.length})` : "";
  $("#queue-title").textContent = title + part;
  $("#queue-title").parentElement.hidden = !turns.length;
  for (const turn of queue) {
    const start = cell("", make("button", { className: "play" }, clock(turn.start, 1)));
    const length = cell("number note", `${(turn.end - turn.start).toFixed(1)} s`);
    const cells = [start, singerCell(turn.lane), length, cell("number", turn.trust)];
    turn.row = make("tr", { onclick: () => goToListed(turn) }, ...cells);
  }
  $("#queue").replaceChildren(...queue.map((turn) => turn.row));
  $("#queue").closest(".list").scrollTop = 0;
}

function playFrom(time, mark) {
  timeline.select(mark);
  timeline.playhead = time; // A jump is no reason to turn the page.
  markCurrent($("#queue"), mark?.row);
  say(mark?.text ?? `From ${clock(time, 1)}`);
  audio.currentTime = time;
  play();
}

function playMark(mark) {
  if (mark) playFrom(mark.start, mark);
}

function goTo(turn) {
  if (!turn) return;
  timeline.reveal(turn);
  playMark(turn);
}

/** The list keeps its place while the turns around a listed one are heard. */
function goToListed(turn) {
  lastListed = turn ?? lastListed;
  goTo(turn);
}

/** The turn next to the one being heard, or else next to the playhead. */
function neighbour(by) {
  const [now, index] = [audio.currentTime, turns.indexOf(timeline.current)];
  if (index >= 0 && now > turns[index].start - 0.1 && now < turns[index].end)
    return turns[index + by];
  return by > 0
    ? turns.find((turn) => turn.start >= now)
    : turns.findLast((turn) => turn.start < now);
}

function nextInQueue() {
  const turn = queue[queue.indexOf(lastListed) + 1];
  goToListed(turn);
  if (turn) $("#queue").closest(".list").scrollTop = turn.row.offsetTop - 2 * turn.row.offsetHeight;
}

/** Numbers start with the largest, since the worst recordings are the ones to look at. */
function sortRecordings(header) {
  const numeric = header.matches(".number");
  const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
  for (const other of $$("#recordings th")) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const collator = new Intl.Collator(undefined, { numeric: true });
  const order = (a, b) =>
    numeric ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
  const cells = $$("#recordings tbody tr").map((row) => row.cells[header.cellIndex]);
  cells.sort((a, b) => (descending ? order(b, a) : order(a, b)));
  for (const { parentElement: row } of cells) row.parentElement.append(row);
}

function openRow(row) {
  if (row) location.hash = row.dataset.folder;
}

function movePlayhead() {
  timeline?.follow(audio.currentTime);
  if (!audio.paused) requestAnimationFrame(movePlayhead);
}

Object.assign(keys, {
  arrowleft: () => timeline && goTo(neighbour(-1)),
  arrowright: () => timeline && goTo(neighbour(1)),
  j: () => stepToItem(itemIndex() - 1),
  k: () => stepToItem(audio.paused && !audio.currentTime ? 0 : itemIndex() + 1),
  u: () => timeline && nextInQueue(),
  "+": () => timeline?.zoomBy(2),
  "=": () => timeline?.zoomBy(2),
  "-": () => timeline?.zoomBy(0.5),
  0: () => timeline?.zoomBy(0),
  p: () => openRow(chosenRow?.previousElementSibling),
  n: () => openRow(chosenRow?.nextElementSibling),
});
for (const button of $$("[data-key]")) button.onclick = keys[button.dataset.key];
for (const header of $$("#recordings th")) header.onclick = () => sortRecordings(header);
$("#recordings tbody").onclick = (event) => openRow(event.target.closest("tr"));
$("#ruler").onclick = $("#tiles").onclick = (event) => playFrom(timeline.timeAt(event));
$("#scroller").onscroll = window.onresize = () => timeline?.draw();
$("#scroller").onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // A pinch on a trackpad counts as Ctrl.
  event.preventDefault();
  timeline.zoomBy(2 ** Math.max(-1, Math.min(1, -event.deltaY / 100)), timeline.timeAt(event));
};
audio.onplay = movePlayhead;
audio.ontimeupdate = () => markCurrent($("#items"), items[itemIndex()]?.row);
audio.onseeking = () => timeline?.follow(audio.currentTime);
window.onhashchange = chooseRecording;
chooseRecording();
