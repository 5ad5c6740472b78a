// Dialogs that name a singer, choose who sings, or choose somebody to merge with.
//
// A person is {id, name, label, colour, hasName}. pysnid is sent the id of somebody who is known, or
// the name of somebody new. So what is typed is only ever one name, and is never completed unasked.

import { Refusal } from "../server.js";
import { isolated, make } from "../shared/elements.js";
import { decide, openForm, textBox } from "./dialogs.js";
import { button, note, refill, swatch, tickBox } from "./widgets.js";

const MOST_ROWS = 50;

/** As pysnid/names.py has it. Here it only decides what is offered. */
export function nameKey(name) {
  return name.normalize("NFKC").toLowerCase().replaceAll("_", " ").replace(/\s+/g, " ").trim();
}

function namesNobody(text) {
  return /^[?()[\] ]*(unknown)?[?()[\] ]*$/i.test(text);
}

function peopleCalled(people, text) {
  return people.filter((person) => nameKey(person.name) === nameKey(text));
}

/** Those whose name holds the text, with those first who have that very name. */
function peopleLike(people, text) {
  const fitting = people.filter((person) => nameKey(person.name).includes(nameKey(text)));
  return [...new Set([...peopleCalled(people, text), ...fitting])].slice(0, MOST_ROWS);
}

/** Only their labels tell namesakes apart. */
function plate(person, people) {
  const hasNamesake = peopleCalled(people, person.name).length > 1;
  const about = [hasNamesake && person.hasName && person.label, person.about].filter(Boolean).join(", ");
  return make("span", {}, swatch(person), make("bdi", { className: "note" }, about));
}

/** Resolves to the id of a known person, to the name of a new one, or to null if it is cancelled. */
function whoIsMeant(people, typed) {
  const namesakes = peopleCalled(people, typed);
  if (!namesakes.length) return typed;
  const sameAs = (person) => (namesakes.length > 1 ? `The same person as ${person.label}` : "The same person");
  const choices = [...namesakes.map((person) => [sameAs(person), person.id]), ["Another person", typed]];
  const name = isolated(namesakes[0].name);
  return decide("The same person, or another?", `Somebody in this project is already called ${name}.`, choices);
}

/** A text box over a list that follows it. The arrows lead from the box into the list, and back. */
function searchList(label, value, rowsFor) {
  const [input, list] = [textBox(label, value), make("div", { className: "choices" })];
  const update = () => refill(list, ...rowsFor(input.value.trim()));
  const element = make("div", { className: "stack" }, input, list);
  input.oninput = update;
  element.onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const stops = [...element.querySelectorAll("input, button")];
    stops.at((stops.indexOf(event.target) + by) % stops.length).focus();
  };
  update();
  return { element, input, update };
}

/** `save` gets an id or a name, and what that is shown as. `otherwise` is a [text, action]. */
export function askForName({ person, people, anchor, save, otherwise }) {
  const others = people.filter(({ id }) => id !== person.id);
  const title = `Who is ${isolated(person.name)}?`;
  const { element, input } = searchList(title, person.hasName ? person.name : "", (typed) => {
    const known = peopleLike(others.filter((other) => other.hasName), typed === person.name ? "" : typed);
    const choose = (other) => attempt(() => save(other.id, other.name));
    return known.map((other) => button(plate(other, people), () => choose(other), { className: "" }));
  });

  async function saveTyped() {
    const typed = input.value.trim();
    if (namesNobody(typed)) return save("", "");
    const isOwnName = nameKey(typed) === nameKey(person.name);
    const meant = isOwnName ? typed : await whoIsMeant(others, typed);
    return meant !== null && save(meant, typed);
  }

  function leaveFor(action) {
    dialog.close();
    action();
  }

  const aside = otherwise && button(otherwise[0], () => leaveFor(otherwise[1]), { className: "link" });
  const hint = `The name goes to this voice wherever it sings.${person.hasName ? " An empty one takes it off." : ""}`;
  const { dialog, attempt } = openForm({ title, hint, anchor, save: saveTyped }, element, aside);
  input.select();
}

/** `save` gets a list of ids and new names, and what that is shown as. */
export function chooseSingers({ title, people, anchor, save }) {
  const ticked = new Map(); // From an id or a new name, to what it is shown as.
  const credit = (chosen) => [...chosen.values()].map(isolated).join(" and ");

  function choice(singers, content) {
    const box = tickBox(singers.every(([singer]) => ticked.has(singer)));
    box.onchange = () => {
      for (const [singer, name] of singers) {
        if (box.checked) ticked.set(singer, name);
        else ticked.delete(singer);
      }
      const wasTyped = input.value !== "";
      input.value = "";
      update();
      if (wasTyped) input.focus();
      saveButton.textContent = ticked.size > 1 ? `Make it a duet: ${credit(ticked)}` : "Save";
    };
    box.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      if (!box.checked) box.click();
      saveButton.click();
    };
    return make("label", { className: "tick" }, box, content);
  }

  function rowsFor(typed) {
    const rows = peopleLike(people, typed).map((person) => choice([[person.id, person.name]], plate(person, people)));
    // Only an & that has spaces around it parts two names, so "R&B Joe" can be in a duet.
    const names = typed.split(/\s+&\s+/);
    if (new Set(names.map(nameKey)).size > 1) {
      const pair = names.map((name) => [peopleCalled(people, name)[0]?.id ?? name, name]);
      rows.push(choice(pair, `Duet: ${credit(new Map(pair))}`));
    }
    const newNames = [...ticked.keys(), typed].filter((singer) => typeof singer === "string" && !namesNobody(singer));
    for (const name of new Set(newNames)) rows.push(choice([[name, name]], `New singer: ${isolated(name)}`));
    return namesNobody(typed) ? [...rows, choice([["", "someone new"]], "Someone new, without a name")] : rows;
  }

  async function saveChosen() {
    const [typed, chosen] = [input.value.trim(), new Map(ticked)];
    if (!namesNobody(typed)) {
      const meant = await whoIsMeant(people, typed);
      if (meant === null) return false;
      chosen.set(meant, typed);
    }
    if (!chosen.size) throw new Refusal("Tick a singer, or type a name.");
    return save([...chosen.keys()], credit(chosen));
  }

  const { element, input, update } = searchList("A singer’s name", "", rowsFor);
  const hint = "Tick a singer, or type a new name. Tick two for a duet.";
  const { saveButton } = openForm({ title, hint, anchor, save: saveChosen }, element);
}

/** `merge` gets the other person, and `separate` one of those who were `merged` into this one. */
export function chooseToMerge({ person, people, merged, anchor, merge, separate }) {
  const others = people.filter(({ id, isGroup }) => id !== person.id && isGroup === person.isGroup);
  const rowOf = (content, saving) => button(content, () => attempt(saving), { className: "" });
  const { element, input } = searchList("The other singer’s name", "", (typed) => {
    const rows = [
      ...peopleLike(others, typed).map((other) => rowOf(plate(other, people), () => merge(other))),
      ...peopleLike(merged, typed).map((each) => rowOf(`Separate ${isolated(each.name)} again`, () => separate(each))),
    ];
    return rows.length ? rows : [note("There is nobody else by that name.")];
  });

  function mergeTyped() {
    const called = peopleCalled(others, input.value);
    if (called.length !== 1) throw new Refusal("Choose a singer from the list.");
    return merge(called[0]);
  }

  const title = `${isolated(person.name)} is the same person as…`;
  const hint = "All that the two sing becomes one person’s. You can separate them again later.";
  const { attempt } = openForm({ title, hint, anchor, saveText: "Merge", save: mergeTyped }, element);
}
