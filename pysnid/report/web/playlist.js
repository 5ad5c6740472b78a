// A table whose rows each play a file: the songs of a night, or the mistakes of a run.
"use strict";

const rows = $$("#playlist tbody tr");
let current;

function shownRows() {
  return rows.filter((row) => !row.hidden);
}

/** Keep only the rows that pass a test in the list. */
function showOnly(passes) {
  for (const row of rows) row.hidden = !passes(row);
}

function playRow(row) {
  if (!row) return;
  current = row;
  markCurrent(document, row, ...$$(`[data-index="${rows.indexOf(row)}"]`));
  say(...JSON.parse(row.dataset.status));
  load(row.dataset.file);
  play();
}

function rowBeside(by) {
  const index = rows.indexOf(current);
  const others = by > 0 ? rows.slice(index + 1) : rows.slice(0, Math.max(0, index)).reverse();
  return others.find((row) => !row.hidden);
}

function step(by) {
  playRow(rowBeside(by));
  current?.querySelector("button").focus({ preventScroll: true });
  bringIntoView(current);
}

for (const row of rows) row.onclick = () => playRow(row);

const toggle = keys[" "];
keys[" "] = () => (current ? toggle() : step(1));
keys.arrowleft = () => step(-1);
keys.arrowright = () => step(1);
$("footer").hidden = !rows.length;
