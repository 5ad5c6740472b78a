// A table whose rows each play a file: the songs of a night, or the mistakes of a run.
"use strict";

const rows = $$("#playlist tbody tr");
let current = -1;

function playRow(index) {
  if (!rows[index]) return;
  current = index;
  markCurrent(document, rows[index], ...$$(`[data-index="${index}"]`));
  say(rows[index].dataset.status);
  audio.src = rows[index].dataset.file;
  play();
}

function step(by) {
  playRow(current + by);
  rows[current]?.querySelector("button").focus();
}

rows.forEach((row, index) => row.addEventListener("click", () => playRow(index)));
for (const mark of $$("[data-index]")) mark.onclick = () => playRow(Number(mark.dataset.index));

const toggle = keys[" "];
keys[" "] = () => (current < 0 ? step(1) : toggle());
keys.arrowleft = () => step(-1);
keys.arrowright = () => step(1);
$("footer").hidden = $(".keys").hidden = !rows.length;
