// The player, its status line and the keyboard, for every report.
"use strict";

const player = $("#player");
let wanted = null; // Where to play from, once the sound can be sought.

/** What each key does. Pages add their own. */
const keys = {
  " ": () => (player.paused ? play() : player.pause()),
  "shift+arrowleft": () => skip(-5),
  "shift+arrowright": () => skip(5),
};

function say(...texts) {
  $("#status").replaceChildren(...dotted(texts));
}

/** Put a file in the player, or without one empty it. */
function load(file) {
  if (player.src.startsWith("blob:")) URL.revokeObjectURL(player.src);
  [wanted, player.dataset.file] = [null, file ?? ""];
  if (file) player.src = file;
  else player.removeAttribute("src");
  player.load();
}

function play() {
  // The promise also fails when a second click interrupts it. Real failures raise "error".
  if (player.src) player.play().catch(() => {});
}

function canSeek() {
  return player.seekable.length > 0 && player.seekable.end(0) > 0;
}

function skip(seconds) {
  if (canSeek()) player.currentTime += seconds;
}

function playAt(start) {
  wanted = canSeek() ? null : start;
  if (wanted !== null) return player.pause();
  player.currentTime = start;
  play();
}

/** A server without ranges lets the player start only at 0:00, so it gets the whole file first. */
async function becomeSeekable() {
  if (canSeek()) return wanted !== null && playAt(wanted);
  if (!player.src.startsWith("http")) return;
  const source = player.src;
  const whole = await fetch(source).then((response) => response.blob(), cannotPlay);
  if (!whole || player.src !== source) return;
  if (!player.paused) wanted ??= player.currentTime;
  player.src = URL.createObjectURL(whole);
}

function cannotPlay() {
  say(`Cannot play ${decodeURIComponent(player.dataset.file)}. Was it moved or renamed?`);
}

/** Tells the page of each moment that sounds. "timeupdate" comes only four times a second. */
function tick() {
  if (!player.paused) player.dispatchEvent(new Event("sounding"));
}

function animate() {
  tick();
  if (!player.paused) requestAnimationFrame(animate);
}

player.addEventListener("loadedmetadata", becomeSeekable);
player.addEventListener("error", cannotPlay);
player.addEventListener("play", animate);
player.addEventListener("timeupdate", tick); // A hidden tab gets no frames.

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  // The player and a menu have uses of their own for these.
  if (event.target.matches("#player, select") && /^( |arrow)/.test(key)) return;
  const action = (event.shiftKey && keys[`shift+${key}`]) || keys[key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  keys[event.target.closest("[data-key]")?.dataset.key]?.();
});

// The browser's own controls would keep every key to themselves after a click on them.
player.addEventListener("focus", () => player.matches(":focus-visible") || player.blur());

/** The style sheet keeps the footer's height clear. */
function measureFooter() {
  document.documentElement.style.setProperty("--footer", `${$("footer").offsetHeight}px`);
}

measureFooter();
new ResizeObserver(measureFooter).observe($("footer"));
