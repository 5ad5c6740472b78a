// Buttons that each play a part of any recording of the project.

import { Player } from "./player.js";
import { button } from "./widgets.js";

const player = new Player();
let current; // {element, start, end, then}

export function excerptButton(content, key, [start, end], properties = {}) {
  const element = button(content, null, { className: "button play excerpt", ariaPressed: "false", ...properties });
  element.onclick = () => (current?.element === element ? stopExcerpt() : element.hear());
  /** `then` is called if the part is heard to its end. */
  element.hear = (then) => {
    stopExcerpt();
    player.load(`report/${key}/sound`);
    player.play({ start, end });
    current = { element, start, end, then };
    element.ariaPressed = "true";
  };
  return element;
}

export function stopExcerpt() {
  player.close();
  if (current) current.element.ariaPressed = "false";
  current?.element.style.removeProperty("--played");
  current = undefined;
}

player.addEventListener("moved", () => {
  if (!current) return;
  const { element, start, end } = current;
  if (!player.isPlaying) return stopExcerpt(); // Another player has begun.
  element.style.setProperty("--played", `${(100 * (player.time - start)) / (end - start)}%`);
});
player.addEventListener("finished", () => {
  const { then } = current ?? {};
  stopExcerpt();
  then?.();
});
