// The list of recordings.
"use strict";

let chosenRow;

/** A recording's data come as a script, since a page opened from disk may not fetch JSON. */
function openRecording(folder) {
  const src = `${assets}/${folder}/turns.js`;
  const script = document.head.appendChild(make("script", { src }));
  script.onload = () => script.remove();
  script.onerror = () => {
    if (folder === chosenRow.dataset.folder)
      closeRecording(`Cannot read ${src}. Was it moved or renamed?`);
  };
}

function chooseRecording() {
  const rows = $$("#recordings tbody tr");
  chosenRow = rows.find((row) => `#${row.dataset.folder}` === location.hash) ?? rows[0];
  if (!chosenRow) return;
  markCurrent($("nav"), chosenRow);
  bringIntoView(chosenRow);
  openRecording(chosenRow.dataset.folder);
}

function openRow(row) {
  if (row) location.hash = row.dataset.folder;
}

/** Numbers start with the largest, since the worst recordings are the ones to look at. */
function sortRecordings(header) {
  const numeric = header.matches(".number");
  const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
  for (const other of $$("#recordings th")) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const collator = new Intl.Collator(undefined, { numeric: true });
  const order = (a, b) =>
    numeric ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
  const cells = $$("#recordings tbody tr").map((row) => row.cells[header.cellIndex]);
  cells.sort((a, b) => (descending ? order(b, a) : order(a, b)));
  for (const { parentElement: row } of cells) row.parentElement.append(row);
}

keys.p = () => openRow(chosenRow?.previousElementSibling);
keys.n = () => openRow(chosenRow?.nextElementSibling);
for (const header of $$("#recordings th")) header.onclick = () => sortRecordings(header);
$("#recordings tbody").onclick = (event) => openRow(event.target.closest("tr"));
window.addEventListener("hashchange", chooseRecording);
window.addEventListener("DOMContentLoaded", chooseRecording);
