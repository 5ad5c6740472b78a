// What each tool does to the chosen mark, and when it can.
"use strict";

const isCorrectable = (mark) => mark && !(isNight && isSegment(mark));
const hasSinger = (mark) => isCorrectable(mark) && singerOf(mark);

function toggleConfirmation(mark) {
  if (isConfirmed(mark)) send({ verb: "withdraw" }, mark, "No longer confirmed");
  else send({ verb: "confirm" }, mark, "Confirmed");
}

async function title(item) {
  const text = await askForText(`The title of item ${item.index + 1}`, "", item.title);
  if (text !== null) send({ verb: "title", text }, item, "Titled");
}

function split() {
  const now = player.currentTime;
  send({ verb: "split", to: [now, now] }, markAt(now, items), `Split at ${clock(now, 1)}`);
}

async function enroll() {
  const hasModel = $("[data-has-model]");
  const hint = "A folder beside the tracks. It learns each confirmed solo, for pysnid tracks --singers.";
  const text = hasModel ? "" : await askForText("Enrol them in which model?", hint, "friends");
  if (hasModel || text) send({ verb: "enroll", text }, null, asDescribed);
}

const asDescribed = (description) => description;
const always = () => true;

const marking = (text) => ({
  appliesTo: isCorrectable,
  use: (mark) => send({ verb: "mark", text }, mark, `Marked as ${text}`),
});
const onItem = (verb, done) => ({ appliesTo: itemOf, use: (mark) => send({ verb }, itemOf(mark), done) });
const moving = (edge) => ({ appliesTo: Boolean, use: (mark) => moveEdge(mark, edge, player.currentTime) });
const stepping = (verb) => ({
  appliesTo: () => recording.history[verb] || waiting,
  use: () => stepThroughHistory(verb),
  otherwise: `There is nothing to ${verb}`,
});

/** The tool of each key. */
const tools = {
  r: { appliesTo: hasSinger, use: nameSinger },
  g: { appliesTo: isCorrectable, use: give },
  m: { appliesTo: (mark) => hasSinger(mark) && canMerge(singerOf(mark)), use: merge },
  c: { appliesTo: (mark) => hasSinger(mark) || isItem(mark) || mark?.confirmed, use: toggleConfirmation },
  1: marking("solo"),
  2: marking("group"),
  3: marking("speech"),
  4: marking("instrument"),
  t: { appliesTo: itemOf, use: (mark) => title(itemOf(mark)) },
  s: { appliesTo: () => markAt(player.currentTime, items), use: split },
  l: onItem("join", "Joined with the next item"),
  a: {
    appliesTo: (mark) => isSegment(mark) || (mark && !itemOf(mark)),
    use: (mark) => send({ verb: "add" }, mark, "Added an item"),
  },
  d: onItem("drop", "Dropped the item"),
  ",": moving("start"),
  ".": moving("end"),
  z: stepping("undo"),
  y: stepping("redo"),
  ...(isNight && {
    w: { appliesTo: always, use: () => send({ verb: "cut" }, null, asDescribed) },
    v: { appliesTo: always, use: enroll },
  }),
};

function applies(key) {
  return Boolean(recording && tools[key].appliesTo(timeline.current));
}

function enableTools() {
  for (const key in tools) $(`[data-key="${key}"]`).disabled = !applies(key);
  $("[data-key=c] span").textContent = isConfirmed(timeline?.current) ? "Unconfirm" : "Confirm";
  const { undo, redo } = recording?.history ?? {};
  $("[data-key=z]").title = undo ? `Undo: ${undo}` : tools.z.otherwise;
  $("[data-key=y]").title = redo ? `Redo: ${redo}` : tools.y.otherwise;
}

for (const [key, { use, otherwise = "First choose something that this applies to" }] of Object.entries(tools)) {
  keys[key] = () => (applies(key) ? use(timeline.current) : tell(otherwise));
  unrepeated.add(key);
}
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || $("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat) keys[event.shiftKey ? "y" : key]();
});
document.addEventListener("chosen", enableTools);
player.addEventListener("timeupdate", enableTools);
enableTools();
