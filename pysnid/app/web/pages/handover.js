// Taking in the archive's own lists, and handing over the catalogue or the night's tracks.

import { inform, textBox } from "../parts/dialogs.js";
import { fileButton } from "../parts/files.js";
import { sentence, tell } from "../parts/news.js";
import { bullets, card, field, menu, note, row, tickBox, workButton } from "../parts/widgets.js";
import { doChore, project } from "../project.js";
import { Refusal, upload } from "../server.js";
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

export function openHandOver() {
  const element = make("div", { className: "page" });
  const dropOrder = workButton("Stop using the list", () => doChore("drop_order"), "button");
  let wasReady;

  function refresh() {
    const { isNight, recordings, folder } = project.overview;
    const isReady = recordings.some((recording) => recording.isReady);
    dropOrder.hidden = !project.overview.hasOrder;
    if (isReady === wasReady) return; // What has been typed and ticked stays.
    wasReady = isReady;
    if (!isReady) return element.replaceChildren(note("There is nothing to hand over until a recording has been heard."));
    const cards = isNight ? [tracksCard(), orderCard(dropOrder), friendsCard()] : [catalogueCard(), listsCard()];
    element.replaceChildren(make("div", { className: "columns" }, ...cards), note(`The project’s own files are in ${folder}.`));
  }

  refresh();
  return { element, refresh };
}

export async function cutTracks(album = project.overview.name, format = project.overview.audioFormat) {
  const { count, doubtful } = await doChore("cut", { album, audio_format: format });
  if (doubtful.length) {
    const text = "pysnid is not sure who sings these songs, so their tracks say “Unknown”. Confirm or correct each singer, and get the tracks again.";
    inform("Some tracks have no name yet", make("p", {}, text), bullets(doubtful));
  }
  tell(`The night is cut into ${counted(count, "track")}, in ${project.overview.folder}.`);
}

async function download(options) {
  const nothing = { formats: [], recordings: [], audio: false, tracks: false, by_singer: false, even_loudness: false };
  await doChore("export", { ...nothing, ...options });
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

function listsCard() {
  const recordings = project.overview.recordings.filter(({ isReady }) => isReady).map(({ label, name }) => [label, name]);
  const [kind, recording] = [menu(LISTS), menu([["", "The one that the list names"], ...recordings])];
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
  if (notes.length) inform(title, bullets(notes.map(sentence)));
}

function tracksCard() {
  const album = textBox("Album", project.overview.name);
  const format = menu(SOUND_FORMATS, project.overview.audioFormat);
  const [bySinger, even] = [tickBox(), tickBox()];
  const cut = () => cutTracks(album.value, format.value);

  async function save() {
    await cut();
    await download({ audio: true, by_singer: bySinger.checked, even_loudness: even.checked });
  }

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
