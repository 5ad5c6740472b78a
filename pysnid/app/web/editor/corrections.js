// The corrections that a person can make to a mark. An `anchor` is the element for a dialog to open at.

import { saveEdit } from "../edits.js";
import { askForText } from "../parts/dialogs.js";
import { showHits } from "../parts/hits.js";
import { tell } from "../parts/news.js";
import { askForName, chooseSingers, chooseToMerge } from "../parts/singers.js";
import { itemNoun, project } from "../project.js";
import { post, Refusal } from "../server.js";
import { clock, isolated } from "../shared/elements.js";
import { markAt, times } from "../shared/lanes.js";
import { isSegment, middleOf } from "./selection.js";

const LEAST_SECONDS = 0.1;
const MARKED = { solo: "a solo", group: "a group", speech: "speech", instrument: "music without singing" };

/** Reads a time such as 83.5, 1:23,5 or 1:02:03. */
function readClock(text) {
  if (!/^\d+(:[0-5]?\d){0,2}([.,]\d*)?$/.test(text))
    throw new Refusal("Type a time as minutes and seconds, such as 2:03 or 2:03.5.");
  return text.replace(",", ".").split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
}

export class Corrections {
  #selection;

  constructor(selection) {
    this.#selection = selection;
  }

  /**
   * Gives the function that saves an action on a mark. If an earlier edit or another tab has changed
   * that mark, the person has not seen what they would be editing, so the first attempt is refused.
   */
  #saver(mark) {
    const selection = this.#selection;
    return async (action, done) => {
      const prepare = () => {
        if (mark && !selection.isUnchanged(mark))
          throw new Refusal("This has just changed, so nothing was done. Look again, and then repeat it.");
        return { version: selection.recording.version, ...(mark && selection.target(mark)), ...action };
      };
      try {
        return await saveEdit(prepare, done, selection.recording.key);
      } catch (error) {
        mark &&= selection.counterpart(mark) ?? mark;
        throw error;
      }
    };
  }

  save(mark, action, done) {
    return this.#saver(mark)(action, done);
  }

  /** The people to offer, of whom those from other recordings say so. */
  get #people() {
    const { people, singers } = this.#selection.recording;
    const isHere = ({ id }) => singers.some((lane) => lane.singer === id);
    return people.map((person) => ({ ...person, about: isHere(person) || project.overview.isNight ? "" : "not heard here" }));
  }

  name(mark, anchor, person = this.#selection.singerOf(mark), offersGiving = true) {
    const save = this.#saver(mark);
    const noun = this.#selection.standsForItem(mark) ? itemNoun() : "part";
    askForName({
      person,
      people: this.#people,
      anchor,
      otherwise: offersGiving && [`Change the singer of only this ${noun}…`, () => this.give(mark, anchor)],
      save: (meant, text) => {
        let done = text ? "The name is saved" : "The name is taken off";
        if (typeof meant === "number") done = "The two are now one person";
        return save({ verb: "name", singer: person.id, singers: [meant] }, done);
      },
    });
  }

  give(mark, anchor) {
    const save = this.#saver(mark);
    const title = this.#selection.standsForItem(mark) && this.#selection.itemOf(mark)?.title;
    chooseSingers({
      title: `Who sings ${title ? `“${isolated(title)}”` : `from ${times(mark.start, mark.end)}`}?`,
      people: this.#people,
      anchor,
      save: (singers, credit) => save({ verb: "give", singers }, `This is given to ${credit}`),
    });
  }

  giveTo(mark, lane) {
    return this.save(mark, { verb: "give", singers: [lane.singer] }, `This is given to ${isolated(lane.name)}`);
  }

  merge(mark, anchor) {
    const [save, person] = [this.#saver(mark), this.#selection.singerOf(mark)];
    const name = isolated(person.name);
    chooseToMerge({
      person,
      people: this.#people,
      merged: this.#selection.recording.merges.filter(({ into }) => into === person.id),
      anchor,
      merge: (other) => save({ verb: "merge", singers: [other.id] }, `${name} and ${isolated(other.name)} are now one person`),
      separate: (other) => save({ verb: "separate", singer: other.id }, `${isolated(other.name)} is a person of their own again`),
    });
  }

  toggleConfirmation(mark) {
    if (this.#selection.isConfirmed(mark)) return this.save(mark, { verb: "withdraw" }, "This is no longer confirmed");
    return this.save(mark, { verb: "confirm" }, "This is confirmed");
  }

  markAs(mark, text) {
    return this.save(mark, { verb: "mark", text }, `This is marked as ${MARKED[text]}`);
  }

  title(item, anchor) {
    const save = this.#saver(item);
    askForText({
      title: `The title of ${itemNoun()} ${item.index + 1}`,
      value: item.title,
      anchor,
      save: (text) => save({ verb: "title", text }, text ? `The title is now “${isolated(text)}”` : "The title is taken off"),
    });
  }

  split(time) {
    const item = markAt(time, this.#selection.items);
    return this.save(item, { verb: "split", to: [time, time] }, `The ${itemNoun()} is split at ${clock(time, 1)}`);
  }

  join(item) {
    return this.save(item, { verb: "join" }, `The two ${itemNoun()}s are joined`);
  }

  async add(mark) {
    await this.save(mark, { verb: "add" }, `The ${itemNoun()} is added`);
    this.#selection.choose(markAt(middleOf(mark), this.#selection.items));
  }

  drop(item) {
    return this.save(item, { verb: "drop" }, `The ${itemNoun()} is removed from the list`);
  }

  /** `edges` has the new `start`, the new `end`, or both. */
  async move(mark, edges, save = this.#saver(mark)) {
    const { start, end } = { ...mark, ...edges };
    const { duration } = this.#selection.recording;
    if (end - start < LEAST_SECONDS) throw new Refusal("The end must come after the start.");
    if (end > duration + LEAST_SECONDS) throw new Refusal(`The recording ends at ${clock(duration, 1)}.`);
    if (isSegment(mark)) return this.#selection.chooseSegment(start, end);
    const done = Object.entries(edges).map(([edge, time]) => `the ${edge} is moved to ${clock(time, 1)}`);
    await save({ verb: "move", to: [start, end] }, done.join(", and "));
    if (this.#selection.chosen?.start !== start) this.#selection.choose(this.#selection.counterpart({ ...mark, start, end }));
  }

  typeTime(mark, edge, anchor) {
    const [save, value] = [this.#saver(mark), clock(mark[edge], 1)];
    askForText({
      title: `When does it ${edge}?`,
      value,
      anchor,
      save: (text) => text === value || this.move(this.#selection.counterpart(mark) ?? mark, { [edge]: readClock(text) }, save),
    });
  }

  async findVoice(mark) {
    tell("Looking for this voice…");
    const { hits } = await post(`search/${this.#selection.recording.key}`, [mark.start, mark.end]);
    tell("");
    showHits("Where else this voice may sing", hits);
  }
}
