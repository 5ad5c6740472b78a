// Plays a recording, or a part of one. Only one player sounds at a time.

import { tell } from "./news.js";

let sounding;

/** It sends "moved" for each moment that it is at, and "finished" at the end of a part. */
export class Player extends EventTarget {
  #audio = new Audio();
  #part = null;
  isLooping = false;

  constructor() {
    super();
    this.#audio.preload = "metadata";
    // A hidden tab gets no frames, and "timeupdate" is so rare that the next note would be heard.
    for (const type of ["timeupdate", "seeking", "pause", "ended"]) this.#audio.addEventListener(type, () => this.#tick());
    this.#audio.addEventListener("play", () => this.#animate());
    this.#audio.addEventListener("error", () => tell("The sound of this recording cannot be played.", true));
  }

  get time() {
    return this.#audio.currentTime;
  }

  get isPlaying() {
    return !this.#audio.paused;
  }

  load(address) {
    if (this.#audio.getAttribute("src") !== address) this.#audio.src = address;
  }

  seek(time) {
    this.#audio.currentTime = Math.max(0, time);
    if (this.#part && !(this.#part.start <= time && time < this.#part.end)) this.#part = null;
    this.dispatchEvent(new Event("moved"));
  }

  /** Plays on from where it is, or else plays a part, which is {start, end}. */
  play(part, from = part?.start) {
    if (!this.#audio.src) return;
    if (sounding !== this) sounding?.pause();
    sounding = this;
    if (part) {
      this.#part = part;
      this.seek(from);
    }
    // The promise also fails when a second click interrupts it. Real failures raise "error".
    this.#audio.play().catch(() => {});
  }

  /** A part that is being played now has other edges, or no longer matters. */
  changePart(part) {
    if (this.#part) this.#part = part;
  }

  pause() {
    this.#audio.pause();
  }

  /** A browser keeps only a few connections, and a paused player holds on to one. */
  close() {
    this.#audio.removeAttribute("src");
    this.#audio.load();
  }

  #animate() {
    this.#tick();
    if (this.isPlaying) requestAnimationFrame(() => this.#animate());
  }

  #tick() {
    const part = this.#part;
    const hasReachedEnd = part && (this.#audio.ended || (this.isPlaying && this.time >= part.end));
    if (hasReachedEnd && this.isLooping) return this.play(part);
    if (hasReachedEnd) {
      this.#part = null;
      this.pause();
      this.dispatchEvent(new Event("finished"));
    }
    this.dispatchEvent(new Event("moved"));
  }
}
