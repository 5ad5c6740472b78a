// What each tool does to the chosen mark, and when it can.
"use strict";

const isStretch = (mark) => mark?.lane.kind === "stretch";
const isCorrectable = (mark) => mark && !(isNight && isStretch(mark));
const itemOf = (mark) => mark && (mark.lane.kind === "items" ? mark : markAt((mark.start + mark.end) / 2, items));

function others(singer) {
  const isGroup = ({ name }) => /^group\d+$|\(group\)$/.test(name);
  const here = recording.singers.toSorted((a, b) => isGroup(a) - isGroup(b));
  const elsewhere = recording.names.filter((name) => !here.some((lane) => lane.name === name));
  return [...here, ...elsewhere.map((name) => ({ name }))].filter(({ name }) => name !== singer);
}

async function nameSinger(mark) {
  const singer = singerOf(mark);
  const hint = "The name goes to this voice wherever it sings. An empty one takes it off.";
  const text = await ask(`Who is ${isolated(singer)}?`, hint, { text: singer });
  if (text === null || text === singer) return;
  const done = text ? `Named ${isolated(text)}` : "Took the name off";
  send({ verb: "name", text }, mark, done);
}

/** The choice that gives it to just what is typed. */
function asTyped(text) {
  const known = others().map(({ name }) => name);
  const isKnown = (isNight ? text.split(" & ") : [text]).every((name) => known.includes(name));
  return { name: isKnown ? text : text ? `New singer: ${isolated(text)}` : "Someone new", text };
}

async function give(mark) {
  const choices = others(singerOf(mark));
  const prompt = `Who sings ${times(mark.start, mark.end)}?`;
  const text = await ask(prompt, "Choose with ↑ and ↓, or type a new name.", { choices, orElse: asTyped });
  if (text !== null) send({ verb: "give", text }, mark, `Given to ${isolated(text || "someone new")}`);
}

async function merge(mark) {
  const [singer, hint] = [singerOf(mark), "Choose with ↑ and ↓. All of their singing becomes that singer’s."];
  const text = await ask(`${isolated(singer)} is the same as…`, hint, { choices: others(singer) });
  if (text) send({ verb: "merge", text }, mark, `Merged ${isolated(singer)} with ${isolated(text)}`);
}

async function title(item) {
  const text = await ask(`The title of item ${item.index + 1}`, "", { text: item.title });
  if (text !== null) send({ verb: "title", text }, item, "Titled");
}

function split() {
  const now = player.currentTime;
  send({ verb: "split", to: [now, now] }, markAt(now, items), `Split at ${clock(now, 1)}`);
}

async function enroll() {
  const model = $("[data-has-model]");
  const hint = "A folder beside the tracks. It learns each confirmed solo, for pysnid tracks --singers.";
  const text = model ? "" : await ask("Enrol them in which model?", hint, { text: "friends" });
  if (model || text) send({ verb: "enroll", text });
}

const marking = (text) => [isCorrectable, (mark) => send({ verb: "mark", text }, mark, `Marked as ${text}`)];
const onItem = (verb, done) => [itemOf, (mark) => send({ verb }, itemOf(mark), done)];
const moving = (edge) => [Boolean, (mark) => moveEdge(mark, edge, player.currentTime)];

/** For each key, whether it applies to a mark, and what it does. */
const tools = {
  r: [(mark) => isCorrectable(mark) && singerOf(mark), nameSinger],
  g: [isCorrectable, give],
  m: [(mark) => isCorrectable(mark) && singerOf(mark) && others(singerOf(mark)).length, merge],
  c: [
    (mark) => isCorrectable(mark) && (singerOf(mark) || mark.lane.kind === "items"),
    (mark) => send({ verb: "confirm" }, mark, "Confirmed"),
  ],
  1: marking("solo"),
  2: marking("group"),
  3: marking("speech"),
  4: marking("instrument"),
  t: [itemOf, (mark) => title(itemOf(mark))],
  s: [() => markAt(player.currentTime, items), split],
  l: onItem("join", "Joined with the next item"),
  a: [
    (mark) => isStretch(mark) || (mark && !itemOf(mark)),
    (mark) => send({ verb: "add" }, mark, "Added an item"),
  ],
  d: onItem("drop", "Dropped the item"),
  ",": moving("start"),
  ".": moving("end"),
  z: [() => recording.canUndo || waiting, () => send({ verb: "undo" }, null, "Undone")],
  ...(isNight && { w: [() => true, () => send({ verb: "cut" })], v: [() => true, enroll] }),
};

function applies(key) {
  return Boolean(recording && tools[key][0](timeline.current));
}

function enableTools() {
  for (const key in tools) $(`[data-key="${key}"]`).disabled = !applies(key);
}

for (const [key, [, use]] of Object.entries(tools)) {
  const why = key === "z" ? "There is nothing to undo here" : "First choose something that this applies to";
  keys[key] = () => (applies(key) ? use(timeline.current) : tell(why));
  unrepeated.add(key);
}
document.addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (isUndo && !event.repeat && !$("dialog[open]")) keys.z();
});
document.addEventListener("chosen", enableTools);
player.addEventListener("timeupdate", enableTools);
enableTools();
