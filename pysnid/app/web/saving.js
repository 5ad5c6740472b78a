// Talks to the server: reads a recording, and sends edits one at a time.
"use strict";

const isNight = document.body.matches(".of-night");
const GONE = "pysnid review has stopped. All that was saved is kept; start it again to go on.";
const STALE = 409;
let lastEdit = Promise.resolve();
let waiting = 0; // Edits that are not answered yet.
let files = {}; // How far the files on disk have followed.
let stamp, newsTimer;

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response.json();
  const text = response.status === 403 ? GONE : await response.text();
  const sentence = /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  throw Object.assign(new Error(sentence), { status: response.status });
}

function tell(text, isTrouble = false) {
  Object.assign($("#news"), { textContent: text, hidden: !text });
  $("#news").classList.toggle("trouble", isTrouble);
  clearTimeout(newsTimer);
  newsTimer = setTimeout(() => ($("#news").hidden = true), 4000 + 60 * text.length);
}

async function openRecording(folder) {
  try {
    showView(await request(`recordings/${folder}`));
  } catch (error) {
    if (folder === chosenRow.dataset.folder) closeRecording(error.message);
  }
}

/** Shows a recording as it is now. Returns the turns that have another singer or name. */
function showView(view) {
  if (view.folder !== chosenRow.dataset.folder) return [];
  if (recording && view.duration !== recording.duration) closeRecording(""); // Its sound is another.
  const isSame = view.folder === recording?.folder;
  const [before, chosen] = isSame ? [turns, timeline.current] : [];
  showRecording(view);
  chosenRow.cells[2].textContent = chosenRow.cells[2].dataset.value = view.singers.length;
  chosenRow.cells[3].textContent = chosenRow.cells[3].dataset.value = turns.filter(
    (turn) => turn.look === "unsure",
  ).length;
  const changed = isSame ? changedSince(before) : [];
  for (const turn of changed) {
    turn.look += " changed";
    turn.row?.classList.add("changed");
  }
  if (chosen) choose(counterpart(chosen));
  else document.dispatchEvent(new Event("chosen"));
  timeline.draw();
  showSaved();
  $("#queue-title").parentElement.hidden ||= isNight && turns.every((t) => t.confidence === null);
  if (!isSame) document.dispatchEvent(new Event("opened"));
  return changed;
}

/**
 * Sends an edit of a mark, after any before it. If those or another tab have changed that mark,
 * the person has not seen what they would be editing. `done` says what the edit does, or makes
 * that of the server's description. Resolves to the news, if the edit is saved.
 */
function send(edit, mark, done) {
  const { folder } = recording;
  const versionNow = () => (["undo", "redo"].includes(edit.verb) ? recording.history : recording).version;
  let version = versionNow();
  waiting++;
  showSaved();
  lastEdit = lastEdit.then(async () => {
    try {
      if (folder === recording?.folder) {
        if (mark && describe(counterpart(mark)) !== describe(mark))
          throw new Error("That has changed just now, so nothing was done; look again");
        version = versionNow();
      }
      const body = JSON.stringify({ version, ...(mark && target(mark)), ...edit });
      const response = await request(`recordings/${folder}`, { method: "POST", body });
      const { description, notes, ...view } = response;
      files = { behind: true };
      const relabelled = summary(showView(view), mark);
      const outcome = !description ? "Nothing has changed" : done instanceof Function ? done(description) : done;
      const news = [outcome, relabelled, ...notes].filter(Boolean).join(". ");
      tell(news);
      return news;
    } catch (error) {
      if (error.status === STALE) await openRecording(folder);
      tell(error.message, true);
    } finally {
      waiting--;
      showSaved();
    }
  });
  return lastEdit;
}

/** The verb is "undo" or "redo". The step may be another tab's, or about another recording. */
function stepThroughHistory(verb) {
  return send({ verb }, null, (step) => `${verb === "undo" ? "Undone" : "Redone"}: ${isolated(step)}`);
}

function showSaved() {
  const { behind, trouble } = files;
  const lag = isNight
    ? recording?.isUncut && "Saved; the tracks are not cut again yet"
    : behind && "Saved; writing the files…";
  $("#saved").textContent = waiting ? "Saving…" : trouble || lag || "Everything is saved";
  $("#saved").classList.toggle("trouble", Boolean(trouble));
  document.body.classList.toggle("busy", waiting > 0);
}

/** Takes what has changed outside the recording, and leaves its marks as they are. */
function showSurroundings({ people, merges, history, isUncut }) {
  Object.assign(recording, { people, merges, history, isUncut });
  enableTools();
}

/** Keeps up with other tabs, with commands, and with the writing of the files. */
async function watch() {
  try {
    if (document.hidden || waiting) return;
    const [state, edit] = [await request("state"), lastEdit];
    if (stamp !== state.stamp && recording) {
      const view = await request(`recordings/${recording.folder}`);
      if (edit !== lastEdit) return; // The view may be from before a later edit.
      if (view.version !== recording?.version) showView(view);
      else showSurroundings(view);
    }
    if (recording) stamp = state.stamp;
    const trouble = state.trouble && `Saved, but the files cannot be written: ${state.trouble}`;
    files = { behind: state.behind, trouble };
  } catch (error) {
    files = { trouble: error.message };
  } finally {
    showSaved();
    setTimeout(watch, 1000);
  }
}

window.addEventListener("DOMContentLoaded", watch);
