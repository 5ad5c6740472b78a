// The open recording's marks, and which of them is chosen. A mark is a turn, a sound, an item or any
// segment. What is chosen changes only when the person chooses, and never follows the sound.

import { capitalised } from "../parts/widgets.js";
import { itemNoun, project } from "../project.js";
import { lanesOf, markAt, marksOf } from "../shared/lanes.js";

export const isSegment = (mark) => mark?.lane.kind === "segment";
export const isItem = (mark) => mark?.lane.kind === "items";
export const isSound = (mark) => mark?.lane.kind === "sound";
export const middleOf = (mark) => (mark.start + mark.end) / 2;
const overlap = (one, other) => Math.min(one.end, other.end) - Math.max(one.start, other.start);

/** It sends "chosen" when the choice or the marks have changed. */
export class Selection extends EventTarget {
  recording = null;
  lanes = [];
  turns = []; // In order of time, as the other kinds of mark are.
  items = [];
  sounds = [];
  chosen = undefined;

  /** Takes the recording as it is now. The turns that have another singer than before stand out. */
  show(recording) {
    const before = this.turns;
    this.recording = recording;
    this.lanes = lanesOf(recording, capitalised(itemNoun()));
    [this.turns, this.items, this.sounds] = ["singer", "items", "sound"].map((kind) => marksOf(this.lanes, kind));
    const earlier = Map.groupBy(before, (turn) => turn.lane.singer);
    for (const turn of before.length ? this.turns : []) {
      if (!markAt(middleOf(turn), earlier.get(turn.lane.singer) ?? [])) turn.look += " changed";
    }
    this.chosen &&= this.counterpart(this.chosen);
  }

  choose(mark) {
    this.chosen = mark;
    this.dispatchEvent(new Event("chosen"));
  }

  chooseSegment(from, to) {
    const [start, end] = [Math.min(from, to), Math.max(from, to)].map((time) => Number(time.toFixed(3)));
    this.choose({ start, end, lane: { kind: "segment", name: "" } });
  }

  /** What is now where a mark was. A duet has two marks there. */
  counterpart(mark) {
    if (isSegment(mark)) return mark;
    const middle = middleOf(mark);
    if (isItem(mark)) return this.items.find(({ id }) => id === mark.id) ?? markAt(middle, this.items);
    const isInSameLane = ({ lane }) => (lane.singer ? lane.singer === mark.lane.singer : lane.name === mark.lane.name);
    const there = [...this.turns, ...this.sounds].filter((other) => overlap(other, mark) > 0);
    there.sort((a, b) => overlap(b, mark) - overlap(a, mark));
    const holding = there.filter(({ start, end }) => start <= middle && middle < end);
    const song = project.overview.isNight ? markAt(middle, this.items) : undefined;
    return holding.find(isInSameLane) ?? holding.find(({ look }) => look.includes("changed")) ?? there[0] ?? song;
  }

  /** Whether a mark from an earlier view is still as the person saw it. */
  isUnchanged(mark) {
    const describe = (each) => each && [each.start, each.end, each.lane.singer, each.lane.name, each.title, each.singer].join();
    return describe(this.counterpart(mark)) === describe(mark);
  }

  itemOf(mark) {
    return mark && (isItem(mark) ? mark : markAt(middleOf(mark), this.items));
  }

  /** A night has no turns, so a mark in a singer's lane stands for the song. */
  standsForItem(mark) {
    return isItem(mark) || (project.overview.isNight && Boolean(mark) && !isSegment(mark));
  }

  person(id) {
    return this.recording.people.find((person) => person.id === id);
  }

  /** Whoever sings the most in it, among those who are credited. */
  singerOf(mark) {
    if (!mark || isSound(mark)) return undefined;
    if (mark.lane.kind === "singer") return this.person(mark.lane.singer);
    const inside = this.turnsIn(mark).sort((a, b) => overlap(b, mark) - overlap(a, mark));
    const credited = inside.find((turn) => mark.singers?.includes(turn.lane.singer));
    return this.person(credited?.lane.singer ?? mark.singers?.[0] ?? inside[0]?.lane.singer);
  }

  turnsIn(mark) {
    return this.turns.filter((turn) => overlap(turn, mark) > 0);
  }

  /** Whether a person has vouched for it. A segment is confirmed when all the singing in it is. */
  isConfirmed(mark) {
    if (!isSegment(mark)) return Boolean(mark?.confirmed);
    const inside = this.turnsIn(mark);
    return inside.length > 0 && inside.every((turn) => turn.confirmed);
  }

  /** The mark as pysnid takes it. */
  target(mark) {
    const on = isSegment(mark) ? "segment" : this.standsForItem(mark) ? "item" : "turn";
    return { on, span: [mark.start, mark.end], singer: this.singerOf(mark)?.id ?? null };
  }
}
