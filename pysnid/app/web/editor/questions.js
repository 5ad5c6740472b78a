// Plays two voices, asks whether they are one singer, and goes on while that is worth it.

import { saveEdit, stepThroughHistory } from "../edits.js";
import { openDialog } from "../parts/dialogs.js";
import { excerptButton, stopExcerpt } from "../parts/excerpts.js";
import { keyCap } from "../parts/shortcuts.js";
import { button, note, row, swatch } from "../parts/widgets.js";
import { project } from "../project.js";
import { get, Refusal } from "../server.js";
import { clock, dotted, make } from "../shared/elements.js";

const ANSWERS = [
  ["s", "same", "The same", "You said that they are one singer"],
  ["d", "different", "Different", "You said that they are two singers"],
  ["u", "unsure", "Not sure", "This will not be asked again"],
];

/** `goOn` opens the next recording and its questions, if there is one. */
export function askQuestions(key, goOn) {
  const [body, news] = [make("div", { className: "stack", tabIndex: -1 }), note("")];
  const dialog = openDialog({ title: "Is this one singer?", className: "wide questions" }, body, news);
  let [replies, answered] = [{}, 0];

  function reply(letter, text, act, className = "button") {
    replies[letter] = act;
    const element = button(text, act, { className, ariaLabel: text });
    element.append(keyCap(letter));
    return element;
  }

  /** `build` gives what to show, and sets the keys that answer it. */
  function show(build) {
    stopExcerpt();
    replies = {};
    const [content, buttons] = build();
    const undo = answered > 0 && buttons && reply("z", "Undo", () => after(() => stepThroughHistory("undo"), -1));
    const close = button("Close", () => dialog.close());
    body.replaceChildren(content, row(...(buttons ?? []), make("span", { className: "grows" }), undo, close));
    body.focus();
  }

  const plain = (text) => make("p", { className: "voices plain" }, text);

  async function after(saving, count) {
    show(() => [plain("Applying your answer…")]);
    try {
      news.textContent = await saving();
      answered += count;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      news.textContent = error.message;
    }
    if (dialog.open) await next();
  }

  async function next() {
    show(() => [plain("Looking for the most useful question…")]);
    let question;
    try {
      question = await get(`questions/${key}`);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return show(() => [plain(error.message), []]);
    }
    if (!dialog.open) return;
    if (question) return ask(question);
    const onward = () => {
      dialog.close();
      goOn();
    };
    show(() => [
      plain("There are no more questions here. No answer is likely to correct much."),
      [goOn && reply("n", "Next recording", onward, "button main")],
    ]);
  }

  function ask({ voices, elsewhere, version }) {
    const cards = voices.map(voiceCard);
    const [span, to] = voices.map((voice) => voice.span);
    show(() => {
      cards.forEach((card, index) => (replies[index + 1] = () => card.hear()));
      const answers = ANSWERS.map(([letter, text, words, done]) => {
        const saving = () => saveEdit(() => ({ verb: "answer", text, span, to, elsewhere, version }), done, key);
        return reply(letter, words, () => after(saving, 1), text === "unsure" ? "button" : "button main");
      });
      return [make("div", { className: "voices" }, ...cards), answers];
    });
    cards[0].hear(() => cards[1].hear());
  }

  news.role = "status";
  dialog.onkeydown = (event) => {
    if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) replies[event.key.toLowerCase()]?.();
  };
  dialog.addEventListener("close", stopExcerpt);
  next();
}

function voiceCard({ key, file, span, title, name, colour }, index) {
  const where = dotted([title, !project.overview.isNight && file, clock(span[0])]);
  const content = make("span", {}, swatch({ name: name || "Nobody yet", colour }), keyCap(`${index + 1}`), make("span", { className: "note" }, ...where));
  return excerptButton(content, key, span);
}
