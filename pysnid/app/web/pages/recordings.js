// The list of a project's recordings, and the place to add more.

import { refusedUploads } from "../parts/failures.js";
import { acceptDrops, fileButton } from "../parts/files.js";
import { leaveOutWaiting, progressStrip } from "../parts/jobs.js";
import { decide, textBox } from "../parts/dialogs.js";
import { tell } from "../parts/news.js";
import { choosePlace } from "../parts/places.js";
import { button, card, lengthInWords, menu, note, percent, refillIfChanged, row } from "../parts/widgets.js";
import { announce, doChore, project, readState } from "../project.js";
import { post, Refusal, upload } from "../server.js";
import { cell, clock, counted, isolated, make } from "../shared/elements.js";

const MOST_ROWS = 200;
const FILTERS = {
  all: ["All recordings", () => true],
  open: ["Not finished", (recording) => !recording.isFinished],
  finished: ["Finished", (recording) => recording.isFinished],
};

let lastUpload = Promise.resolve();

export function openRecordings() {
  const list = make("div", { className: "stack" });
  const element = make("div", { className: "page" }, dropZone(), list);
  const fillList = project.overview.isNight ? nightsFiles(list) : tapeList(list);
  acceptDrops(element, addFiles);
  fillList();
  return { element, refresh: fillList };
}

function dropZone() {
  const { isNight } = project.overview;
  const title = isNight ? "Drop the night’s recording here" : "Drop recordings here";
  const parts = isNight ? "If the night is in several files, add them all. " : "";
  const hint = `Sound and video both work. ${parts}Dropped files are copied into the project, and a chosen folder stays where it is.`;
  const chooseFolder = () =>
    choosePlace({
      title: "Choose a folder on this computer",
      hint: "pysnid reads every recording in it, and never changes one. Click a file to add only that one.",
      save: async (path) => (await settleWaiting()) && post("sources", path).then(readState),
    });
  const buttons = row(fileButton("Choose files…", addFiles, { multiple: true }), button("Choose a folder…", chooseFolder));
  const zone = card(title, note(hint), buttons);
  zone.classList.add("drop-zone");
  return zone;
}

/** Adding files resumes the listening, which may have been cancelled for a wrong file. Resolves to whether to go on. */
async function settleWaiting() {
  if (!project.state.isPaused) return true;
  const choices = [["Leave them out", "leave"], ["Listen to them too", "listen"]];
  const choice = await decide("Other files are still waiting", "Listening was stopped before pysnid had heard the files that you added earlier.", choices);
  if (choice === "leave") await leaveOutWaiting();
  return choice !== null;
}

function addFiles(chosen) {
  lastUpload = lastUpload.catch(() => {}).then(() => uploadAll(chosen));
}

async function uploadAll(chosen) {
  if (!(await settleWaiting())) return;
  const cancelling = new AbortController();
  const { signal } = cancelling;
  const strip = progressStrip(() => cancelling.abort());
  const total = chosen.reduce((sum, { file }) => sum + file.size, 1);
  let sent = 0;
  project.isUploading = true;
  window.addEventListener("beforeunload", (event) => event.preventDefault(), { signal });
  try {
    for (const { file, name } of chosen) {
      if (signal.aborted) break;
      const onProgress = (bytes) => strip.update(`Copying ${file.name}`, (sent + bytes) / total);
      onProgress(0);
      await upload("recordings", file, { name, onProgress, signal }).catch((error) => {
        if (!(error instanceof Refusal)) throw error;
        refusedUploads.push(error.message);
      });
      sent += file.size;
    }
    if (!signal.aborted) await post("analyse");
    await readState();
  } finally {
    cancelling.abort();
    strip.element.remove();
    project.isUploading = false;
    announce("state");
  }
}

/** Returns the function that fills the element, as `tapeList` does. */
function nightsFiles(element) {
  let wasReady = project.overview.recordings[0]?.isReady;
  return () => {
    const [night] = project.overview.recordings;
    if (night?.isReady && !wasReady) location.hash = `edit/${night.key}`;
    wasReady = night?.isReady;
    const songs = night?.isReady && make("a", { href: `#edit/${night.key}`, className: "button main" }, "Go to the songs");
    const files = make("table", { id: "files" }, make("tbody", {}, ...project.overview.files.map(fileRow)));
    refillIfChanged(element, night && card("The night’s files, in order", files, row(songs)), networkNote());
  };
}

function fileRow({ name, path }) {
  async function remove() {
    const text =
      "Its songs and their tracks leave the night, with your corrections of them, and Undo does not bring them back. " +
      "Your work on the other files stays. The sound file is not deleted.";
    if (!(await decide(`Remove ${isolated(name)} from the night?`, text, [["Remove", true]]))) return;
    await doChore("remove_file", { path });
    tell(`${isolated(name)} is no longer part of the night.`);
  }
  const removal = button("Remove…", remove, { ariaLabel: `Remove ${isolated(name)} from the night` });
  return make("tr", {}, cell("what", make("bdi", { title: path }, name)), cell("number", removal));
}

function tapeList(element) {
  const search = textBox("Find a recording", "", { type: "search", placeholder: "Find a recording" });
  const filter = menu(Object.entries(FILTERS).map(([value, [text]]) => [value, text]));
  const headings = ["Recording", "Length", "Singers", "Checked"].map((text, index) =>
    make("th", { className: ["", "number", "number spare", ""][index] }, text),
  );
  const [summary, body, more, foot] = [row(), make("tbody", {}), row(), make("div", {})];
  const table = make("table", { id: "recordings" }, make("thead", {}, make("tr", {}, ...headings)), body);
  const section = make("section", { className: "card stack" }, summary, row(search, filter), table, more);
  let limit = MOST_ROWS;

  function fill() {
    const { recordings, last } = project.overview;
    const seconds = recordings.reduce((sum, recording) => sum + (recording.duration ?? 0), 0);
    const finished = recordings.filter((recording) => recording.isFinished).length;
    const heading = [counted(recordings.length, "recording"), seconds && lengthInWords(seconds), `${finished} finished`].filter(Boolean).join(", ");
    const latest = recordings.find(({ key, isReady }) => key === last && isReady);
    const goOn = latest && make("a", { href: `#edit/${last}`, className: "button main" }, `Go on with ${latest.name}`);
    refillIfChanged(summary, make("h2", { className: "grows" }, heading), goOn);

    const isWanted = (recording) => recording.name.toLowerCase().includes(search.value.trim().toLowerCase());
    const wanted = recordings.filter(FILTERS[filter.value][1]).filter(isWanted);
    const showMore = () => {
      limit *= 2;
      fill();
    };
    refillIfChanged(body, ...wanted.slice(0, limit).map(recordingRow));
    refillIfChanged(more, wanted.length > limit && button(`Show more of the ${wanted.length}`, showMore));
    refillIfChanged(foot, networkNote());
    section.hidden = !recordings.length;
  }

  filter.ariaLabel = "Which recordings to show";
  search.oninput = filter.onchange = fill;
  element.append(section, foot);
  return fill;
}

function recordingRow({ key, name, duration, singers, isReady, checked, isFinished }) {
  const title = make(isReady ? "a" : "span", { href: `#edit/${key}`, className: isReady ? "link" : "", dir: "auto" }, name);
  const meter = make("progress", { value: checked, ariaLabel: `Checked in ${name}` });
  let state = cell("checked", meter, make("span", { className: "note" }, checked ? percent(checked) : "Not begun"));
  if (isFinished) state = cell("checked confirmed finished", "Finished");
  if (!isReady) state = cell("checked note", "Waiting to be heard");
  const numbers = [cell("number", duration ? clock(duration) : ""), cell("number spare", isReady ? `${singers}` : "")];
  return make("tr", {}, cell("what", title), ...numbers, state);
}

function networkNote() {
  if (project.overview.voiceModel !== "builtin") return null;
  return note(
    "This project compares voices with pysnid’s small built-in network, which mixes up singers more often. " +
      "A new project gets the better one if pysnid can download it.",
  );
}
