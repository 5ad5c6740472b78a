// Sends edits one at a time, and says what each has changed.

import { sentence, tell } from "./parts/news.js";
import { announce, project, readOverview } from "./project.js";
import { post, Refusal } from "./server.js";
import { isolated } from "./shared/elements.js";

let lastEdit = Promise.resolve();
let editor = null;

/** The open recording, as {key, show, reload}, or null. It is shown again after every edit. */
export function setEditor(open) {
  editor = open;
}

/**
 * Saves an edit after any before it, and resolves to the news of it.
 *
 * `prepare` gives the action when its turn has come, and may still refuse it. `done` says what the
 * edit does, or makes that of pysnid's own description. `key` is that of the recording that it is
 * about, which may have been left meanwhile.
 */
export function saveEdit(prepare, done, key) {
  project.unsaved++;
  announce("state");
  const saving = lastEdit.then(() => send(prepare(), done, key));
  lastEdit = saving.catch(() => {});
  return saving.finally(() => {
    project.unsaved--;
    project.editsSent++;
    announce("state");
  });
}

async function send(action, done, key) {
  project.editsSent++;
  let answer;
  try {
    answer = await post(key ? `recordings/${key}` : "edits", action);
  } catch (error) {
    if (!error.isStale) throw error;
    await Promise.all([readOverview(), editor?.reload()]);
    throw new Refusal("This was just changed somewhere else, so nothing was done. Look again, and then repeat it.");
  }
  project.history = answer.history;
  if (answer.recording && answer.recording.key === editor?.key) editor.show(answer.recording);
  let outcome = done instanceof Function ? done(answer.description) : done;
  if (!answer.description) outcome = "Nothing has changed";
  const news = [outcome, ...answer.changes, ...answer.notes].map(sentence).join(" ");
  tell(news);
  return news;
}

/** The verb is "undo" or "redo". The step may be another tab's, or about another recording. */
export function stepThroughHistory(verb) {
  const prepare = () => {
    if (!project.history[verb].length) throw new Refusal(`There is nothing to ${verb}.`);
    return { verb, version: project.history.version };
  };
  const done = (step) => `${verb === "undo" ? "Undone" : "Redone"}: ${isolated(step)}`;
  return saveEdit(prepare, done, editor?.key);
}
