// Everyone in the project, beside the page of the one who is chosen.

import { textBox } from "../parts/dialogs.js";
import { stopExcerpt } from "../parts/excerpts.js";
import { fileButton } from "../parts/files.js";
import { showHits } from "../parts/hits.js";
import { nameKey } from "../parts/singers.js";
import { lengthInWords, note, refill, refillIfChanged, row, swatch } from "../parts/widgets.js";
import { doChore, project } from "../project.js";
import { get, Refusal, upload } from "../server.js";
import { counted, isolated, make } from "../shared/elements.js";
import { friendsCard } from "./friends.js";
import { personCard } from "./person.js";

const MOST_ROWS = 200;

export function openPeople(wanted) {
  const search = textBox("Find a person by name", "", { type: "search", placeholder: "Find a name" });
  const [list, detail] = [make("div", { className: "choices", id: "people" }), make("div", { className: "stack" })];
  const side = make("section", { className: "card stack" }, search, list, row(fileButton("Find the voice in a clip…", findClip)));
  const right = make("div", { className: "stack" }, detail, project.overview.isNight ? friendsCard() : "");
  let [people, chosen, shown, readings] = [[], Number(wanted), "", 0];

  function fillList() {
    const fitting = people.filter(({ name }) => nameKey(name).includes(nameKey(search.value)));
    const more = fitting.length > MOST_ROWS && note(`There are ${fitting.length - MOST_ROWS} more. Type a name to find one.`);
    refillIfChanged(list, ...fitting.slice(0, MOST_ROWS).map(personLink), more);
  }

  function personLink(person) {
    const link = make("a", { href: `#people/${person.id}` }, swatch(person), make("bdi", { className: "note" }, person.about));
    if (person.id === chosen) link.ariaCurrent = "true";
    link.onclick = (event) => {
      event.preventDefault();
      choose(person.id);
    };
    return link;
  }

  function choose(id) {
    chosen = id;
    history.replaceState(null, "", `#people/${id}`);
    return refresh();
  }

  async function refresh() {
    const reading = ++readings;
    const everyone = (await get("people")).people;
    const id = everyone.some((person) => person.id === chosen) ? chosen : everyone[0]?.id;
    const person = id && (await get(`people/${id}`).catch(unlessRefused));
    if (reading !== readings) return;
    [people, chosen] = [everyone.map((each) => ({ ...each, about: describe(each) })), id];
    fillList();
    side.hidden = !people.length;
    // The files follow each edit a moment later, which must not stop what is being played.
    if (JSON.stringify([person, everyone]) === shown) return;
    shown = JSON.stringify([person, everyone]);
    stopExcerpt();
    refill(detail, person ? personCard(person, people, choose) : note("The singers appear here when a recording has been heard."));
  }

  search.oninput = fillList;
  refresh();
  return { element: make("div", { className: "page people" }, side, right), refresh, leave: stopExcerpt };
}

/** Somebody may be merged or forgotten between two requests. The next refresh then follows. */
function unlessRefused(error) {
  if (!(error instanceof Refusal)) throw error;
}

function describe({ seconds, recordings, file }) {
  if (project.overview.isNight) return lengthInWords(seconds);
  return `${lengthInWords(seconds)} in ${recordings > 1 ? counted(recordings, "recording") : file}`;
}

async function findClip([{ file }]) {
  const hits = await doChore("search", { ticket: await upload("clips", file) });
  showHits(`Where the voice in ${isolated(file.name)} may sing`, hits);
}
