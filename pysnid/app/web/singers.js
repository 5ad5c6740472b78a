// Naming a singer, giving a mark to another, and merging two.
//
// The person picks a row, whose `singers` go to the server: the id of somebody who is known, or the
// name of somebody new. So what is typed is only ever one name.
"use strict";

/** As pysnid/names.py has it. Here it only decides which rows are offered. */
const nameKey = (name) => name.normalize("NFKC").toLowerCase().replaceAll("_", " ").replace(/\s+/g, " ").trim();
const namesNobody = (text) => /^[?()[\] ]*(unknown)?[?()[\] ]*$/i.test(text);

function peopleCalled(text) {
  return recording.people.filter((person) => nameKey(person.name) === nameKey(text));
}

function personRow(person) {
  const lane = recording.singers.find((lane) => lane.singer === person.id);
  // Only their labels tell namesakes apart.
  const notes = [peopleCalled(person.name).length > 1 && person.label, !lane && "not heard here"];
  const note = notes.filter(Boolean).join(", ");
  return { name: person.name, note, colour: lane?.colour, singers: [person.id], credit: person.name };
}

/** The rows of everyone else whose name holds the text. Those who have that very name come first. */
function rowsOfOthers(singer, typed) {
  const fitting = recording.people.filter((person) => nameKey(person.name).includes(nameKey(typed)));
  const people = new Set([...peopleCalled(typed), ...fitting]);
  return [...people].filter(({ id }) => id !== singer?.id).slice(0, MOST_ROWS).map(personRow);
}

function newSingerRow(typed) {
  if (namesNobody(typed)) return { name: "Someone new", singers: [""], credit: "someone new" };
  const kind = peopleCalled(typed).length ? "Another person called" : "New singer:";
  return { name: `${kind} ${isolated(typed)}`, singers: [typed], credit: typed };
}

/** Only an & that has spaces around it parts two names, so "R&B Joe" can be in a duet. */
function duetRows(typed) {
  const names = typed.split(/\s+&\s+/);
  if (new Set(names.map(nameKey)).size < 2) return [];
  const credit = names.map(isolated).join(" and ");
  return [{ name: `Duet: ${credit}`, singers: names.map((name) => peopleCalled(name)[0]?.id ?? name), credit }];
}

async function nameSinger(mark) {
  const singer = singerOf(mark);
  const rowsFor = (typed) => {
    if (namesNobody(typed)) {
      const nameless = { name: "No name", singers: [""] };
      return { rows: [nameless], likeliest: nameless };
    }
    const asTyped = { name: typed, singers: [typed], credit: typed };
    const namesakes = peopleCalled(typed).filter(({ id }) => id !== singer.id);
    const isOwnName = nameKey(typed) === nameKey(singer.name);
    if (isOwnName || !namesakes.length) return { rows: [asTyped, ...namesakes.map(samePersonRow)], likeliest: asTyped };
    const rows = [...namesakes.map(samePersonRow), newSingerRow(typed)];
    return { rows, likeliest: rows[0] };
  };
  const hint = "The name goes to this voice wherever it sings. An empty one takes it off.";
  const row = await askForRow(`Who is ${isolated(singer.name)}?`, hint, singer.name, rowsFor);
  if (!row || row.singers[0] === singer.name) return;
  send({ verb: "name", singers: row.singers }, mark, row.credit ? `Named ${isolated(row.credit)}` : "Took the name off");
}

function samePersonRow(person) {
  return { ...personRow(person), name: `The same person as ${isolated(person.name)}` };
}

async function give(mark) {
  const singer = singerOf(mark);
  const rowsFor = (typed) => {
    // Until something is typed, the present singer would only be in the way.
    const known = rowsOfOthers(peopleCalled(typed).includes(singer) ? null : singer, typed);
    const rows = [...known, ...duetRows(typed), newSingerRow(typed)];
    return { rows, likeliest: (!namesNobody(typed) && known[0]) || rows.at(-1) };
  };
  const hint = "Choose with ↑ and ↓, or type a new name. For a duet, type both with & between, and choose its row.";
  const row = await askForRow(`Who sings ${times(mark.start, mark.end)}?`, hint, "", rowsFor);
  if (row) send({ verb: "give", singers: row.singers }, mark, `Given to ${isolated(row.credit)}`);
}

function mergedInto(singer) {
  return recording.merges.filter((merged) => merged.into === singer.id);
}

function canMerge(singer) {
  return recording.people.length > 1 || mergedInto(singer).length > 0;
}

async function merge(mark) {
  const singer = singerOf(mark);
  const rowsFor = (typed) => {
    const others = rowsOfOthers(singer, typed);
    const separations = mergedInto(singer)
      .filter(({ name }) => nameKey(name).includes(nameKey(typed)))
      .map((merged) => ({ name: `Separate ${isolated(merged.name)} again`, merged }));
    const exact = others.filter(({ name }) => nameKey(name) === nameKey(typed));
    const [likeliest] = [exact, others].find((rows) => rows.length === 1) ?? [];
    return { rows: [...others, ...separations], likeliest };
  };
  const name = isolated(singer.name);
  const hint = "Choose with ↑ and ↓. All of their singing becomes that singer’s.";
  const row = await askForRow(`${name} is the same as…`, hint, "", rowsFor);
  if (row?.merged) send({ verb: "separate", singer: row.merged.id }, mark, `Separated ${isolated(row.merged.name)} from ${name}`);
  else if (row) send({ verb: "merge", singers: row.singers }, mark, `Merged ${name} with ${isolated(row.credit)}`);
}
