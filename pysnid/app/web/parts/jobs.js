// The strip under the header, which shows the work that is under way.

import { project, readState } from "../project.js";
import { post } from "../server.js";
import { $, make } from "../shared/elements.js";
import { tell } from "./news.js";
import { button, lengthInWords, mainButton } from "./widgets.js";

const STAGES = {
  Reading: "Reading the files",
  Preparing: "Getting ready to listen, which takes longer the first time",
  Diarizing: "Listening for songs and singers",
  Listening: "Listening for songs and singers",
  Cutting: "Cutting the tracks",
  Copying: "Preparing the sound for this page",
  Linking: "Comparing the singers",
  Indexing: "Comparing the singers",
  Writing: "Writing the results",
  Learning: "Learning the voices",
  Packing: "Packing the download",
};
const TASKS = { search: "Looking for the voice", locate: "Looking for the recording", forget: "Forgetting", remove_file: "Taking the file out" };

const strips = new Map();

/** A line with a bar. `cancel` may be missing, for work that must not be left half done. */
export function progressStrip(cancel) {
  const [text, left] = [make("span", {}), make("span", { className: "note" })];
  const bar = make("progress", { ariaLabel: "Progress" });
  const element = make("div", { className: "job" }, text, bar, left, cancel ? button("Cancel", cancel) : "");
  function update(stage, share, secondsLeft = null) {
    text.textContent = `${stage}…`;
    if (share === null) bar.removeAttribute("value");
    else bar.value = share;
    left.textContent = secondsLeft === null ? "" : `About ${lengthInWords(5 * Math.ceil(secondsLeft / 5 + 0.01))} left`;
  }
  $("#jobs").append(element);
  return { element, update };
}

export async function leaveOutWaiting() {
  await post("leave_out");
  await readState();
  tell("The files that were waiting are left out. Any that had been heard already stay until you remove them.");
}

function pausedStrip() {
  const resume = mainButton("Resume", () => post("analyse").then(readState));
  const leaveOut = button("Leave these out", leaveOutWaiting, { title: "Do not add the files that pysnid has not listened to yet" });
  const text = make("span", {}, "Listening has stopped before the end. What was done is kept, and the other files are waiting.");
  const element = make("div", { className: "job" }, text, resume, leaveOut);
  $("#jobs").append(element);
  return { element };
}

export function showJobs() {
  // The files follow every edit, and the foot of the page says so more quietly.
  const jobs = project.state.jobs.filter((job) => job.task !== "write");
  const wanted = jobs.map((job) => job.id);
  for (const { id, task, stage, share, secondsLeft } of jobs) {
    const cancel = task !== "forget" && (() => post("cancel", id).then(readState));
    if (!strips.has(id)) strips.set(id, progressStrip(cancel));
    strips.get(id).update(TASKS[task] ?? STAGES[stage] ?? "Getting ready", share, secondsLeft);
  }
  if (project.state.isPaused && !project.isUploading) {
    wanted.push("paused");
    if (!strips.has("paused")) strips.set("paused", pausedStrip());
  }
  for (const [id, { element }] of strips) {
    if (wanted.includes(id)) continue;
    element.remove();
    strips.delete(id);
  }
}
