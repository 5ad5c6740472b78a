// One person: their songs, the voices that may be theirs too, and what can be done about them.

import { saveEdit } from "../edits.js";
import { openForm } from "../parts/dialogs.js";
import { excerptButton } from "../parts/excerpts.js";
import { hitRow, openLink } from "../parts/hits.js";
import { tell } from "../parts/news.js";
import { askForName, chooseToMerge } from "../parts/singers.js";
import { bullets, button, editable, lengthInWords, note, row, swatch } from "../parts/widgets.js";
import { doChore, project } from "../project.js";
import { post } from "../server.js";
import { cell, clock, counted, dotted, isolated, make } from "../shared/elements.js";

/** `show` is given the id of the person to show after an edit. */
export function personCard(person, people, show) {
  const name = isolated(person.name);

  async function edit(action, done, thenShow = person.id) {
    await saveEdit(() => ({ singer: person.id, version: person.version, ...action }), done);
    await show(thenShow);
  }

  function merge(other) {
    return edit({ verb: "merge", singers: [other.id] }, `${name} and ${isolated(other.name)} are now one person`, other.id);
  }

  function rename(anchor) {
    const save = (meant, text) => {
      if (typeof meant === "number") return merge({ id: meant, name: text });
      return edit({ verb: "name", text }, text ? `${name} is now called ${isolated(text)}` : "The name is taken off");
    };
    askForName({ person, people, anchor, save });
  }

  function separate(merged) {
    return edit({ verb: "separate", singer: merged.id }, `${isolated(merged.name)} is a person of their own again`);
  }

  const nameplate = editable(swatch(person), `Rename ${name}`, rename);
  const heading = row(
    make("h2", { className: "grows large" }, nameplate),
    button(person.hasName ? "Rename…" : "Give a name…", () => rename(nameplate)),
    button("Merge…", () => chooseToMerge({ person, people, merged: person.merges, merge, separate })),
    button("Forget…", () => askToForget(person, show)),
  );
  const separations = person.merges.map((merged) => button(`Separate ${isolated(merged.name)} again`, () => separate(merged)));
  const parts = [heading, ...candidates(person, edit), ...songs(person, edit), row(...separations)];
  return make("section", { className: "card stack", id: "person" }, ...parts);
}

function candidates(person, edit) {
  if (!person.candidates.length) return [];
  const rows = person.candidates.map((hit) => {
    const [name, other] = [isolated(person.name), isolated(hit.singer)];
    const accept = () => edit({ verb: "merge", singer: hit.singer_id, singers: [person.id] }, `${other} and ${name} are now one person`);
    const reject = () => edit({ verb: "reject", singers: [hit.singer_id] }, `${other} is not ${name}`);
    const answers = [
      button("Yes", accept, { ariaLabel: `Yes, ${other} is ${name}` }),
      button("No", reject, { ariaLabel: `No, ${other} is not ${name}` }),
    ];
    return hitRow(hit, make("span", { className: "row unbroken" }, ...answers));
  });
  const hint = note("These voices are the most alike. Each has the chance that it is the same person.");
  return [make("h3", {}, `Is this ${isolated(person.name)} too?`), hint, make("table", { id: "matches" }, make("tbody", {}, ...rows))];
}

/** On tapes, a person is split by the recording. On a night, they are split by the song. */
function songs(person, edit) {
  const { isNight } = project.overview;
  const name = isolated(person.name);
  const splitButton = (what, action) =>
    button("Someone else", () => edit({ verb: "split", ...action }, `${what} is no longer sung by ${name}`), {
      ariaLabel: `${what} is sung by someone else`,
    });

  return person.recordings.flatMap(({ id, key, file, songs: listed }) => {
    const rows = listed.map(({ title, credit, span, entrance, confirmed }) => {
      const ariaLabel = `Play ${isolated(title)}`;
      const split = isNight && listed.length > 1 && splitButton(`“${title}”`, { span });
      return make(
        "tr",
        {},
        cell("number", excerptButton(clock(span[0]), key, [entrance, span[1]], { ariaLabel })),
        cell(`what ${confirmed ? "confirmed" : ""}`, ...dotted([title, credit !== person.name && credit])),
        cell("number", split || ""),
        cell("number", openLink(key, entrance)),
      );
    });
    const split = person.recordings.length > 1 && splitButton(`Their part of ${file}`, { elsewhere: id });
    const heading = make("h3", { className: "grows", dir: "auto" }, isNight ? "Their songs" : file);
    return [row(heading, split), make("table", { className: "songs" }, make("tbody", {}, ...rows))];
  });
}

async function askToForget(person, show) {
  const shown = { singer: person.id, version: person.version };
  const plan = await post("forgetting", shown);
  const name = isolated(person.name);
  const where = project.overview.isNight ? "" : ` in ${counted(plan.recordings, "recording")}`;
  const effects = [
    "Their name, your notes on them and all that pysnid knows of their voice are removed, from the history too.",
    `Their ${lengthInWords(plan.seconds)} of singing${where} will be silent here and in all that you hand over.`,
    plan.isRemembered && "They are no longer remembered for other nights.",
    plan.deleted.length && `These files are deleted: ${plan.deleted.join(", ")}.`,
    plan.remaining.length && `These files are never changed, and still hold the voice: ${plan.remaining.join(", ")}.`,
  ];
  async function save() {
    await doChore("forget", shown);
    tell(`${name} has been forgotten.`);
    await show(null);
  }
  const hint = "This is for somebody who has withdrawn their consent. It cannot be undone, and nor can your earlier corrections afterwards.";
  const options = { title: `Forget ${name}?`, hint, saveText: "Forget for good", isDangerous: true, className: "wide", save };
  const { saveButton } = openForm(options, bullets(effects.filter(Boolean)));
  saveButton.nextElementSibling.focus();
}
