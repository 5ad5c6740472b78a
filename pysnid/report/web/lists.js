// The lists under the timeline: the contents, the time sung, and the turns to check.
"use strict";

const MAX_LISTED = 200;
const HEARD_SECONDS = 1.5;
const progress = new Map(); // For each recording, the turns heard and the place in the list.
let queue = []; // The listed turns, the least certain first.

/** A turn's key outlasts a change of recording or of label. Two who start together are numbered. */
function giveKeys() {
  let rank = 0;
  turns.forEach((turn, index) => {
    rank = turn.start === turns[index - 1]?.start ? rank + 1 : 0;
    turn.key = `${turn.start} ${rank}`;
  });
}

function progressHere() {
  if (!progress.has(recording.folder)) progress.set(recording.folder, { heard: new Set() });
  return progress.get(recording.folder);
}

function fillLists(singers) {
  giveKeys();
  listItems();
  listTimeSung(singers);
  listTurns();
}

function singerCell({ name, colour }) {
  const style = `--colour: ${colour}`;
  return cell("what", make("span", { className: "swatch", style }, make("bdi", {}, name)));
}

function listItems() {
  for (const item of items) {
    const kind = make("span", { className: "note" }, item.kind);
    const doubt = item.unsure ? make("strong", {}, "please check") : "";
    const cells = [
      cell("number note", `${item.index + 1}`),
      cell("number", make("button", { className: "play" }, clock(item.start))),
      cell("what", ...dotted([item.title, item.singer, kind, doubt])),
      cell(`number note ${item.confirmed ? "confirmed" : ""}`, clock(item.end - item.start)),
    ];
    item.row = make("tr", { onclick: () => goTo(item) }, ...cells);
  }
  $("#items").replaceChildren(...items.map((item) => item.row));
  $("#contents").hidden = !items.length;
}

function listTimeSung(singers) {
  const longestFirst = [...singers].sort((a, b) => b.seconds - a.seconds);
  const rows = longestFirst.map((lane) => {
    const share = (100 * lane.seconds) / longestFirst[0].seconds;
    const bar = make("i", { style: `--colour: ${lane.colour}; width: ${share}%` });
    const longest = lane.marks.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a));
    const cells = [cell("bar", bar), cell("number", clock(lane.seconds))];
    const count = cell("number note", counted(lane.turns.length, "turn"));
    return make("tr", { onclick: () => goTo(longest) }, singerCell(lane), ...cells, count);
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
    const start = cell("number", make("button", { className: "play" }, clock(turn.start, 1)));
    const length = cell("number note", `${(turn.end - turn.start).toFixed(1)} s`);
    const cells = [start, singerCell(turn.lane), length, cell("number", turn.trust)];
    turn.row = make("tr", { onclick: () => goToListed(turn) }, ...cells);
  }
  $("#queue").replaceChildren(...queue.map((turn) => turn.row));
  const { heard, listed } = progressHere();
  $("#heard").hidden = true;
  turns.filter((turn) => heard.has(turn.key)).forEach(markHeard);
  const row = queue.find((turn) => turn.key === listed)?.row;
  markCurrent($("#queue"), row);
  $("#queue").closest(".list").scrollTop = row ? row.offsetTop - 2 * row.offsetHeight : 0;
}

function noteHeard(turn, now) {
  if (turn.isHeard) return;
  if (now - turn.start < Math.min(HEARD_SECONDS, (turn.end - turn.start) / 2)) return;
  progressHere().heard.add(turn.key);
  markHeard(turn);
}

function markHeard(turn) {
  turn.isHeard = true;
  for (const element of [turn.row, turn.element]) element?.classList.add("heard");
  $("#heard").hidden = false;
}

/** The list keeps its place while the turns around a listed one are heard. */
function goToListed(turn) {
  if (!turn) return;
  progressHere().listed = turn.key;
  goTo(turn);
  bringIntoView(turn.row);
}

function nextInQueue() {
  goToListed(queue[queue.findIndex((turn) => turn.key === progressHere().listed) + 1]);
}

keys.u = () => recording && nextInQueue();
