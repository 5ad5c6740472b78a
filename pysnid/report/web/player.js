// The player and the keyboard, for every page.
// These are classic scripts that share one scope: a page opened from disk may not load modules.
"use strict";

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const audio = $("audio");

/** What each key does. Pages add their own. */
const keys = {
  " ": () => (audio.paused ? play() : audio.pause()),
  "shift+arrowleft": () => (audio.currentTime -= 5),
  "shift+arrowright": () => (audio.currentTime += 5),
};

function say(text) {
  $("#status").textContent = text;
}

function play() {
  // The promise also fails when a second click interrupts it. Real failures raise "error".
  audio.play().catch(() => {});
}

/** Mark these elements, and no others within the scope, as the current ones. */
function markCurrent(scope, ...elements) {
  for (const old of scope.querySelectorAll("[aria-current]")) old.ariaCurrent = null;
  for (const element of elements) element?.setAttribute("aria-current", "true");
}

audio.addEventListener("error", () => {
  say(`Cannot play ${decodeURIComponent(audio.getAttribute("src"))}. Was it moved or renamed?`);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.target === audio && /^( |arrow)/.test(key)) return; // The player has its own.
  const action = (event.shiftKey && keys[`shift+${key}`]) || keys[key];
  if (!action) return;
  event.preventDefault();
  action();
});
