// What the page knows of its project, kept up with other tabs, commands and pysnid's own work.

import { get, post, Refusal } from "./server.js";

const POLL_MILLISECONDS = 600;

/** It sends "changed" when the project has, and "state" when there is news of its jobs or edits. */
export const project = Object.assign(new EventTarget(), {
  overview: null,
  history: null,
  state: { jobs: [], failures: [] },
  unsaved: 0, // Edits that have not been answered yet.
  editsSent: 0,
  isUploading: false,
});

/** What a person calls an item. */
export function itemNoun() {
  return project.overview.isNight ? "song" : "item";
}

export function announce(type) {
  project.dispatchEvent(new Event(type));
}

export async function readOverview() {
  const [editsSent, overview] = [project.editsSent, await get("overview")];
  if (editsSent !== project.editsSent) return; // It may be from before the last edit.
  Object.assign(project, { overview, history: overview.history });
  announce("changed");
}

export async function readState() {
  project.state = await get("state");
  if (project.state.stamp !== project.overview.stamp && !project.unsaved) await readOverview();
  announce("state");
}

export async function keepUp() {
  try {
    if (!document.hidden) await readState();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    project.state = { jobs: [], failures: [], lost: error.message };
    announce("state");
  } finally {
    setTimeout(keepUp, POLL_MILLISECONDS);
  }
}

/** Has pysnid do a long piece of work, and resolves to its result when that has ended. */
export async function doChore(name, options = {}) {
  return outcomeOf(await untilEnded(await post(`chores/${name}`, options)));
}

/** Resolves to the job as it is when it has ended. */
export async function untilEnded(job) {
  await readState();
  while (!job.hasEnded) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS / 3));
    job = await get(`jobs/${job.id}`);
  }
  await readState();
  return job;
}

export function outcomeOf({ isCancelled, error, result }) {
  if (isCancelled) throw new Refusal("That was cancelled.");
  if (error) throw new Refusal(error);
  return result;
}
