// The frame around a project's pages. The part of the address after # says which page is open.

import { openEditor } from "./editor/editor.js";
import { stepThroughHistory } from "./edits.js";
import { finishDownload, openHandOver } from "./pages/handover.js";
import { openPeople } from "./pages/people.js";
import { openRecordings } from "./pages/recordings.js";
import { showFailures } from "./parts/failures.js";
import { showHistory } from "./parts/history.js";
import { showJobs } from "./parts/jobs.js";
import { listShortcuts, setShortcuts } from "./parts/shortcuts.js";
import { keepUp, project, readOverview } from "./project.js";
import { $, $$, make, markCurrent } from "./shared/elements.js";

/** Each takes the rest of the address, and gives {element, shortcuts, refresh, leave}. */
const PAGES = { recordings: openRecordings, edit: openEditor, people: openPeople, handover: openHandOver };

const EVERYWHERE = [
  { keys: ["z", "ctrl+z"], text: "Undo", act: () => stepThroughHistory("undo") },
  { keys: ["y", "ctrl+y", "ctrl+shift+z"], text: "Redo", act: () => stepThroughHistory("redo") },
  { keys: ["h"], text: "Show the history", act: showHistory },
  { keys: ["?"], text: "Show these keys", act: listShortcuts },
];

let page;

function openPage() {
  const [name, ...rest] = location.hash.slice(1).split("/");
  if (!Object.hasOwn(PAGES, name)) return location.replace(firstPage());
  page?.leave?.();
  page = PAGES[name](...rest);
  $("main").replaceChildren(page.element);
  setShortcuts([...(page.shortcuts ?? []), ...EVERYWHERE]);
  showFrame();
  showFailures();
}

function firstPage() {
  const [first, ...others] = project.overview.recordings;
  return first?.isReady && !others.length ? `#edit/${first.key}` : "#recordings";
}

function showFrame() {
  const { name, isNight, isAlone, recordings } = project.overview;
  document.title = `${name} · pysnid`;
  $("#project-name").textContent = name;
  $("#all-projects").hidden = isAlone;
  const links = [["#recordings", isNight ? "Recording" : "Recordings"], ["#people", "People"], ["#handover", "Hand over"]];
  if (isNight && recordings[0]?.isReady) links.splice(1, 0, [`#edit/${recordings[0].key}`, "Songs"]);
  if ($$("nav a").length !== links.length)
    $("nav").replaceChildren(...links.map(([href, text]) => make("a", { href }, text)));
  const isOpen = (link) => location.hash.split("/")[0] === link.hash.split("/")[0];
  markCurrent($("nav"), $$("nav a").find(isOpen) ?? $("nav a"));
}

function showState() {
  for (const verb of ["undo", "redo"]) {
    const step = project.history[verb].at(-1);
    $(`#${verb}`).disabled = !step;
    $(`#${verb}`).title = step ? `${$(`#${verb}`).textContent} ${step}` : "";
  }
  const { lost, trouble, isBehind } = project.state;
  let saved = isBehind ? "Saved. The files are being written…" : "Everything is saved";
  if (trouble) saved = `Saved, but the files cannot be written: ${trouble}`;
  $("#saved").textContent = lost ?? (project.unsaved ? "Saving…" : saved);
  $("#saved").classList.toggle("trouble", Boolean(lost || trouble));
  document.body.classList.toggle("busy", project.unsaved > 0);
  showJobs();
  showFailures();
}

await readOverview();
$("#undo").onclick = () => stepThroughHistory("undo");
$("#redo").onclick = () => stepThroughHistory("redo");
$("#history").onclick = showHistory;
$("#shortcuts").onclick = listShortcuts;
window.addEventListener("hashchange", openPage);
// A file that is dropped beside its target would take the page's place.
for (const type of ["dragover", "drop"]) window.addEventListener(type, (event) => event.preventDefault());
project.addEventListener("state", showState);
project.addEventListener("changed", () => {
  showFrame();
  page?.refresh?.();
});
openPage();
showState();
keepUp();
finishDownload();
