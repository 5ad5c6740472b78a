// A night plays on from song to song: all of them, or one singer's.
"use strict";

const lanes = $$(".night .lane");

function songsOf(lane) {
  return [...lane.children].map((mark) => rows[mark.dataset.index]);
}

/** A second press on the same name brings back everyone's songs. */
function chooseSinger(button) {
  const isChosen = button.ariaPressed !== "true";
  for (const other of $$(".night .who")) other.ariaPressed = isChosen && other === button;
  const own = songsOf(button.nextElementSibling);
  showOnly((row) => !isChosen || own.includes(row));
  if (isChosen) playRow(own[0]);
}

/** A finger need only land in the lane: the nearest song plays. */
function playNearest(lane, { clientX }) {
  const distance = (mark) => {
    const { left, right } = mark.getBoundingClientRect();
    return Math.max(left - clientX, clientX - right);
  };
  const [nearest] = [...lane.children].sort((a, b) => distance(a) - distance(b));
  const row = rows[nearest.dataset.index];
  if (row.hidden) chooseSinger($(".who[aria-pressed=true]"));
  playRow(row);
}

for (const button of $$(".night .who")) button.onclick = () => chooseSinger(button);
for (const lane of lanes) lane.onclick = (event) => playNearest(lane, event);
player.addEventListener("ended", () => playRow(rowBeside(1)));
for (const link of $$(".download")) link.onclick = (event) => event.stopPropagation();

// A phone's lock screen shows the song, and has buttons for the one before and after.
if ("mediaSession" in navigator) {
  player.addEventListener("play", () => {
    const [title, artist] = JSON.parse(current.dataset.status);
    navigator.mediaSession.metadata = new MediaMetadata({ title, artist, album: $("h1").textContent });
  });
  navigator.mediaSession.setActionHandler("previoustrack", () => step(-1));
  navigator.mediaSession.setActionHandler("nexttrack", () => step(1));
}
