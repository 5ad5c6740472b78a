// The player, its status line and the keyboard, for every page.
"use strict";

const player = $("#player");
let wanted = null; // Where to play from, once the sound can be sought.
let stopAt = Infinity;

/** What each key does. Pages add their own. */
const keys = {
  " ": () => (player.paused ? play() : player.pause()),
  "shift+arrowleft": () => skip(-5),
  "shift+arrowright": () => skip(5),
};
const unrepeated = new Set(); // The keys that act once, however long they are held.

function say(...texts) {
  $("#status").replaceChildren(...dotted(texts));
}

/** Put a file in the player, or without one empty it. */
function load(file) {
  if (player.src.startsWith("blob:")) URL.revokeObjectURL(player.src);
  [wanted, stopAt, player.dataset.file] = [null, Infinity, file ?? ""];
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

function playAt(start, end = Infinity) {
  wanted = canSeek() ? null : [start, end];
  if (wanted) return player.pause();
  [player.currentTime, stopAt] = [start, end];
  play();
}

/** A server without ranges lets the player start only at 0:00, so it gets the whole file first. */
async function becomeSeekable() {
  if (canSeek()) return wanted && playAt(...wanted);
  if (!player.src.startsWith("http")) return;
  const source = player.src;
  const whole = await fetch(source).then((response) => response.blob(), cannotPlay);
  if (!whole || player.src !== source) return;
  if (!player.paused) wanted ??= [player.currentTime, Infinity];
  player.src = URL.createObjectURL(whole);
}

function cannotPlay() {
  say(`Cannot play ${decodeURIComponent(player.dataset.file)}. Was it moved or renamed?`);
}

/** Tells the page of each moment that sounds. "timeupdate" comes only four times a second. */
function tick() {
  if (player.paused) return;
  if (player.currentTime < stopAt) return player.dispatchEvent(new Event("sounding"));
  player.pause();
  stopAt = Infinity;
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
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  const key = event.key.toLowerCase();
  // The player and a menu have uses of their own for these.
  if (event.target.matches("#player, select") && /^( |arrow)/.test(key)) return;
  const action = (event.shiftKey && keys[`shift+${key}`]) || keys[key];
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && unrepeated.has(key))) action();
});

document.addEventListener("click", (event) => {
  keys[event.target.closest("[data-key]")?.dataset.key]?.();
});
