// Talks to the server: reads a recording, and sends acts one at a time.
"use strict";

const isNight = document.body.matches(".of-night");
const GONE = "pysnid review has stopped. All that was saved is kept; start it again to go on.";
const STALE = 409;
let lastAct = Promise.resolve();
let waiting = 0; // Acts that are not answered yet.
let files = {}; // How far the files on disk have followed.
let stamp, newsTimer;
let tab = crypto.randomUUID(); // Undo takes back only this tab's acts.

// The id is in storage only between pages, so a reload keeps it and a duplicated tab gets its own.
try {
  tab = sessionStorage.getItem("tab") ?? tab;
  addEventListener("pageshow", () => sessionStorage.removeItem("tab"));
  addEventListener("pagehide", () => sessionStorage.setItem("tab", tab));
} catch {} // A browser may forbid storage.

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

/** Shows a recording as it is now. Returns what has changed. */
function showView(view) {
  if (view.folder !== chosenRow.dataset.folder) return {};
  const isSame = view.folder === recording?.folder;
  const [before, chosen] = isSame ? [turns, timeline.current] : [];
  showRecording(view);
  chosenRow.cells[2].textContent = chosenRow.cells[2].dataset.value = view.singers.length;
  chosenRow.cells[3].textContent = chosenRow.cells[3].dataset.value = turns.filter(
    (turn) => turn.look === "unsure",
  ).length;
  const changes = isSame ? changedSince(before) : {};
  for (const turn of changes.changed ?? []) {
    turn.look += " changed";
    turn.row?.classList.add("changed");
  }
  if (chosen) choose(counterpart(chosen));
  else document.dispatchEvent(new Event("chosen"));
  timeline.draw();
  showSaved();
  $("#queue-title").parentElement.hidden ||= isNight && turns.every((t) => t.confidence === null);
  if (view.note) tell(view.note);
  if (!isSame) document.dispatchEvent(new Event("opened"));
  return changes;
}

/**
 * Send an act on a mark, after any before it. If those or another tab have changed that mark,
 * the person has not seen what they would be acting on. Resolves to the news, if it is saved.
 */
function send(act, mark, done) {
  const { folder } = recording;
  let { version } = recording;
  waiting++;
  showSaved();
  lastAct = lastAct.then(async () => {
    try {
      if (folder === recording?.folder) {
        if (mark && describe(counterpart(mark)) !== describe(mark))
          throw new Error("That has changed just now, so nothing was done; look again");
        version = recording.version;
      }
      const body = JSON.stringify({ version, tab, ...(mark && target(mark)), ...act });
      const view = await request(`recordings/${folder}`, { method: "POST", body });
      files = { behind: true };
      const news = [done, ...summary(showView(view), mark), view.note].filter(Boolean).join(". ");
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
  return lastAct;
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

/** Keeps up with other tabs, with commands, and with the writing of the files. */
async function watch() {
  try {
    if (document.hidden || waiting) return;
    const [state, acts] = [await request("state"), lastAct];
    if (stamp && stamp !== state.stamp && recording) {
      const view = await request(`recordings/${recording.folder}`);
      if (acts !== lastAct) return; // The view may be from before that act.
      if (view.version !== recording?.version || view.isUncut !== recording.isUncut) showView(view);
    }
    stamp = state.stamp;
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
