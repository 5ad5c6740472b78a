// The line above the editor, about the recording as a whole, and any warnings about it.

import { decide } from "../parts/dialogs.js";
import { tell } from "../parts/news.js";
import { choosePlace } from "../parts/places.js";
import { button, mainButton, note, percent, row } from "../parts/widgets.js";
import { doChore, project } from "../project.js";
import { counted, isolated, make } from "../shared/elements.js";

/** `ask` starts the questions, and `neighbours` are the recordings before and after this one. */
export function headingOf(selection, corrections, ask, neighbours) {
  const { recording } = selection;
  const { isNight, isUncut } = project.overview;
  const questions = button("Answer questions", ask, { title: "Answer the few questions that should correct the most" });
  if (isNight) {
    const sung = selection.items.filter((song) => song.singers.length);
    const confirmed = `${sung.filter((song) => song.confirmed).length} confirmed`;
    const tracks = make("a", { href: "#handover", className: "button main" }, "Get the tracks");
    const lag = isUncut ? "The tracks do not have your latest changes yet." : "";
    return [row(make("h2", {}, `${counted(sung.length, "song")}, ${confirmed}`), make("p", { className: "note grows" }, lag), questions, tracks), ...warnings(recording)];
  }

  const { isFinished, checked } = recording;
  const finish = () =>
    corrections.save(null, { verb: isFinished ? "reopen" : "finish" }, `This recording is ${isFinished ? "no longer " : ""}finished`);
  const [previous, next] = neighbours.map(
    (other, index) => other && make("a", { href: `#edit/${other.key}`, className: "button", title: other.name }, index ? "Next ›" : "‹ Previous"),
  );
  const state = make("p", { className: `grows ${isFinished ? "confirmed finished" : "note"}` }, isFinished ? "Finished" : `${percent(checked)} checked`);
  const line = row(
    make("h2", { dir: "auto" }, recording.name),
    state,
    questions,
    isFinished ? checked < 1 && button("Reopen", finish) : mainButton("Mark as finished", finish),
    button("Remove…", () => askToRemove(recording, corrections), { ariaLabel: "Remove this recording from the project" }),
    previous,
    next,
  );
  return [line, ...warnings(recording)];
}

async function askToRemove({ name }, corrections) {
  const text = "It leaves the list and the catalogue. The sound file is not deleted, and Undo brings it back.";
  if (!(await decide(`Remove ${isolated(name)} from the project?`, text, [["Remove", true]]))) return;
  await corrections.save(null, { verb: "remove" }, `${isolated(name)} is removed from the project`);
  location.hash = "recordings";
}

function warnings({ missing, doubts }) {
  const banner = (...content) => make("div", { className: "row warning" }, ...content);
  const banners = doubts.map((doubt) => banner(`This file ${doubt}.`));
  if (project.overview.isSynthetic) banners.push(note("This audio is synthetic, so it says nothing about accuracy on real singing."));
  if (missing.length) {
    const text = `pysnid cannot find ${missing[0]}. Plug in its disk, or show where it is now. Your corrections are still saved.`;
    banners.push(banner(make("span", { className: "grows" }, text), mainButton("Locate it…", locate)));
  }
  return banners;
}

function locate() {
  choosePlace({
    title: "Where is the recording now?",
    hint: "Choose the file, or a folder that has it. pysnid knows it by its sound, even under another name.",
    async save(place) {
      const names = await doChore("locate", { place });
      tell(`pysnid has found ${names.join(", ")}.`);
    },
  });
}
