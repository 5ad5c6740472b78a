// Taking in the archive's own lists, and handing over the catalogue or the night's tracks.

import { inform, textBox } from "../parts/dialogs.js";
import { fileButton } from "../parts/files.js";
import { sentence, tell } from "../parts/news.js";
import { bullets, card, field, menu, note, refillIfChanged, row, tickBox, workButton } from "../parts/widgets.js";
import { doChore, outcomeOf, project, untilEnded } from "../project.js";
import { post, Refusal, upload } from "../server.js";
import { counted, isolated, make } from "../shared/elements.js";
import { friendsCard } from "./friends.js";

const ANNOTATIONS = { eaf: "ELAN files", textgrid: "Praat TextGrids", audacity: "Audacity labels", cue: "Cue sheets" };
const SOUND_FORMATS = [
  ["m4a", "M4A, which plays on every phone"],
  ["mp3", "MP3"],
  ["flac", "FLAC, which loses nothing"],
  ["opus", "Opus"],
  ["mp4", "MP4 clips, with the picture of a video"],
];
const LISTS = [
  ["", "Let pysnid tell from its content"],
  ["tracks", "The titles on one recording"],
  ["performers", "The performers on one recording"],
  ["recordings", "Facts about the recordings"],
];
/** Where a tab keeps the job of its download, so that it can still save that after a reload. */
const DOWNLOAD = `download ${location.pathname}`;

export function openHandOver() {
  const element = make("div", { className: "page" });
  const dropOrder = workButton("Stop using the list", () => doChore("drop_order"), "button");
  const recordingMenu = menu([]);
  let wasReady;

  function refresh() {
    const { isNight, recordings, folder } = project.overview;
    const isReady = recordings.some((recording) => recording.isReady);
    dropOrder.hidden = !project.overview.hasOrder;
    listRecordings(recordingMenu);
    if (isReady === wasReady) return; // What has been typed and ticked stays.
    wasReady = isReady;
    if (!isReady) return element.replaceChildren(note("There is nothing to hand over until a recording has been heard."));
    const cards = isNight ? [tracksCard(), orderCard(dropOrder), friendsCard()] : [catalogueCard(), listsCard(recordingMenu)];
    element.replaceChildren(make("div", { className: "columns" }, ...cards), note(`The project’s own files are in ${folder}.`));
  }

  refresh();
  return { element, refresh };
}

function listRecordings(element) {
  const ready = project.overview.recordings.filter(({ isReady }) => isReady).map(({ label, name }) => [label, name]);
  const chosen = element.value;
  refillIfChanged(element, ...menu([["", "The one that the list names"], ...ready]).options);
  element.value = ready.some(([label]) => label === chosen) ? chosen : "";
}

export async function cutTracks(album = project.overview.name, format = project.overview.audioFormat) {
  const { count, doubtful } = await doChore("cut", { album, audio_format: format });
  tellDoubts(doubtful);
  tell(`The night is cut into ${counted(count, "track")}, in ${project.overview.folder}.`);
}

function tellDoubts(titles) {
  const text = "pysnid is not sure who sings these songs, so their tracks say “Unknown”. Confirm or correct each singer, and get the tracks again.";
  if (titles.length) inform("Some tracks have no name yet", make("p", {}, text), bullets(titles));
}

async function download(options) {
  const nothing = { album: "", audio_format: "", formats: [], recordings: [], audio: false, tracks: false, by_singer: false, even_loudness: false };
  const { id } = await post("chores/export", { ...nothing, ...options });
  sessionStorage.setItem(DOWNLOAD, id);
  await finishDownload();
}

/** Waits for the zip file that this tab has asked for, if there is one, and saves it. */
export async function finishDownload() {
  const id = sessionStorage.getItem(DOWNLOAD);
  if (!id) return;
  const job = await untilEnded({ id });
  sessionStorage.removeItem(DOWNLOAD);
  tellDoubts(outcomeOf(job)?.doubtful ?? []);
  make("a", { href: "download", download: "" }).click();
  tell("The zip file is ready, and your browser is saving it.");
}

function catalogueCard() {
  const formats = Object.keys(ANNOTATIONS).map((format) => [format, tickBox(project.overview.formats.includes(format))]);
  const [audio, tracks, bySinger, finished] = [tickBox(), tickBox(), tickBox(), tickBox()];

  async function save() {
    const chosen = project.overview.recordings.filter((recording) => finished.checked && recording.isFinished);
    if (finished.checked && !chosen.length) throw new Refusal("No recording is marked as finished yet.");
    await download({
      formats: formats.filter(([, box]) => box.checked).map(([format]) => format),
      recordings: chosen.map((recording) => recording.label),
      audio: audio.checked,
      tracks: tracks.checked,
      by_singer: bySinger.checked,
    });
  }

  return card(
    "Export the catalogue",
    note("You get a zip file with spreadsheets of the items, singers and recordings. It has no voiceprints. Tick what else to put in."),
    ...formats.map(([format, box]) => field(ANNOTATIONS[format], box)),
    field("The recordings, with a page for listening", audio),
    field("A sound file for each item", tracks),
    field("A folder of items for each singer", bySinger),
    field("Leave out recordings that are not finished", finished),
    row(workButton("Download the catalogue", save)),
  );
}

function listsCard(recording) {
  const kind = menu(LISTS);
  return card(
    "Import the archive’s lists",
    note(
      "pysnid reads the titles from a tape’s box, a list of performers, a table of dates and places, a cue sheet, " +
        "and corrections from a spreadsheet, ELAN or Praat. You can undo an import.",
    ),
    field("What the list has", kind),
    field("The recording that it is about", recording),
    row(fileButton("Choose a list…", ([{ file }]) => takeList(file, recording.value, kind.value))),
  );
}

async function takeList(file, recording = "", kind = "") {
  const notes = await doChore("take_list", { ticket: await upload("lists", file), recording, list_of: kind });
  const title = `${isolated(file.name)} has been taken in`;
  tell(`${title}.`);
  const wayBack = project.overview.isNight && note("Undo does not take this list back. To do that, press “Stop using the list”.");
  if (notes.length || wayBack) inform(title, bullets(notes.map(sentence)), wayBack || "");
}

function tracksCard() {
  const album = textBox("Album", project.overview.name);
  const format = menu(SOUND_FORMATS, project.overview.audioFormat);
  const [bySinger, even] = [tickBox(), tickBox()];
  const cut = () => cutTracks(album.value, format.value);
  const save = () =>
    download({ album: album.value, audio_format: format.value, audio: true, by_singer: bySinger.checked, even_loudness: even.checked });

  return card(
    "Tracks for your friends",
    note("Each song becomes a track, tagged with its title and singer. The download also has a page that plays them."),
    field("Album", album),
    field("Kind of file", format),
    field("In the download, add a folder for each singer", bySinger),
    field("In the download, make the songs equally loud", even),
    row(workButton("Download the tracks", save), workButton("Only cut the tracks", cut, "button")),
  );
}

function orderCard(dropButton) {
  return card(
    "Use the sign-up list",
    note("If you kept a list of who sang what, pysnid takes the names and titles from it. Write one song to a line, such as “Ana - Jolene”."),
    row(fileButton("Choose a list…", ([{ file }]) => takeList(file)), dropButton),
  );
}
