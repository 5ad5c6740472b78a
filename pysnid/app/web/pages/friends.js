// Remembering a night's singers, so that their songs are named on the next one.

import { inform, openForm, textBox } from "../parts/dialogs.js";
import { fileButton } from "../parts/files.js";
import { sentence } from "../parts/news.js";
import { bullets, card, field, menu, note, row, workButton } from "../parts/widgets.js";
import { doChore } from "../project.js";
import { Refusal, upload } from "../server.js";
import { make } from "../shared/elements.js";

export function friendsCard() {
  return card(
    "Remember friends for next time",
    note(
      "pysnid can learn a voice from the solos that you have named or confirmed, or from a voice memo. " +
        "New nights then get those names by themselves. Ask your friends first.",
    ),
    row(
      workButton("Learn from confirmed songs", learnSongs),
      fileButton("Learn from voice memos…", nameMemos, { multiple: true }),
    ),
  );
}

export async function learnSongs() {
  showOutcome(await doChore("learn_songs"));
}

function nameMemos(chosen) {
  const names = chosen.map(({ name }) => textBox(`Who is in ${name}?`, name.replace(/\.[^.]*$/, ""), { required: true }));
  const manner = menu([["speak", "They speak"], ["sing", "They sing"]]);

  async function save() {
    const [memos, unread] = [{ names: [], tickets: [] }, []];
    for (const [index, { file }] of chosen.entries()) {
      try {
        memos.tickets.push(await upload("clips", file));
        memos.names.push(names[index].value);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        unread.push(error.message);
      }
    }
    const { learned, skipped } = await doChore("learn_memos", { ...memos, are_sung: manner.value === "sing" });
    showOutcome({ learned, skipped: [...unread, ...skipped] });
  }

  const fields = chosen.map(({ name }, index) => field(name, names[index]));
  const hint = "Each memo should have one person alone. Half a minute of singing works best.";
  openForm({ title: "Who is in each memo?", hint, saveText: "Learn", save }, ...fields, field("In these memos", manner));
}

function showOutcome({ learned, skipped }) {
  const part = (title, lines) => (lines.length ? [make("h3", {}, title), bullets(lines.map(sentence))] : []);
  const title = learned.length ? "These friends will be known next time" : "Nobody was learned";
  inform(title, ...part("Learned", learned), ...part("Skipped", skipped));
}
