// Files that a person chooses or drops. Each comes as {file, name}, where the name has its folders.

import { make } from "../shared/elements.js";
import { button } from "./widgets.js";

/** What often lies beside recordings in a folder, and is not worth a complaint. */
const NOT_SOUND = /^(image|text)\/|pdf|document|json|xml/;

export function fileButton(text, onChosen, { multiple = false, className = "button" } = {}) {
  const input = make("input", { type: "file", multiple, hidden: true, ariaLabel: text });
  input.onchange = () => {
    const chosen = [...input.files].map((file) => ({ file, name: file.name }));
    input.value = ""; // So that the same file can be chosen again.
    if (chosen.length) onChosen(chosen);
  };
  return make("span", {}, button(text, () => input.click(), { className }), input);
}

export function acceptDrops(element, onChosen) {
  element.ondragover = () => element.classList.add("is-target");
  element.ondragleave = () => element.classList.remove("is-target");
  element.ondrop = async ({ dataTransfer }) => {
    element.classList.remove("is-target");
    // The browser lets go of what was dropped at the first wait, so all of it is taken first.
    const dropped = [...dataTransfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const chosen = [];
    for (const [entry, file] of dropped) {
      if (entry?.isDirectory) chosen.push(...(await filesIn(entry)));
      else if (file) chosen.push({ file, name: file.name });
    }
    if (chosen.length) onChosen(chosen);
  };
}

async function filesIn(folder) {
  const [reader, found] = [folder.createReader(), []];
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) {
    for (const entry of batch.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) {
        found.push(...(await filesIn(entry)));
        continue;
      }
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      if (!NOT_SOUND.test(file.type)) found.push({ file, name: entry.fullPath.slice(1) });
    }
  }
  return found;
}
