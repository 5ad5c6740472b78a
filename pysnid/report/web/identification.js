// Chooses whose mistakes are listed: one system's, or those in one cell of its matrix.
"use strict";

function listMistakes(pressed) {
  const system = $("#system").value;
  for (const part of $$("[data-for]")) part.hidden = part.dataset.for !== system;
  for (const button of $$(".matrix button")) button.ariaPressed = button === pressed;
  const isWanted = ({ dataset }) => !pressed || dataset.cell === pressed.dataset.cell;
  showOnly((row) => row.dataset.system === system && isWanted(row));
  if ($("#playlist")) $("#playlist").hidden = !shownRows().length;
  current = undefined;
}

function chooseCell(button) {
  const isChosen = button.ariaPressed !== "true";
  listMistakes(isChosen ? button : undefined);
  if (!isChosen) return;
  step(1);
  if (!current) say("None of those clips is among the ones that were copied.");
}

for (const button of $$(".matrix button")) button.onclick = () => chooseCell(button);
$("#system").onchange = () => listMistakes();
// After Back, a browser may put the menu as it was left, and does so only after the scripts have run.
window.addEventListener("pageshow", () => listMistakes());
listMistakes();
