// Choosing a folder or a file of this computer. pysnid lists them, since a browser tells no paths.

import { post } from "../server.js";
import { make } from "../shared/elements.js";
import { openForm, textBox } from "./dialogs.js";
import { button, note, refill, row } from "./widgets.js";

let lastFolder = "";

/** `save` gets the whole path. */
export function choosePlace({ title, hint, save }) {
  const path = textBox("The folder’s path", "", { maxLength: 4096, className: "grows" });
  const [starts, list] = [row(), make("div", { className: "choices tall" })];
  const options = { title, hint, saveText: "Use this folder", className: "wide", save: () => save(path.value) };
  const { attempt } = openForm(options, row(path, button("Open", () => open(path.value))), starts, list);

  function open(typed) {
    return attempt(async () => {
      show(await post("../../folders", { typed }));
      return false;
    });
  }

  function show(listing) {
    path.value = lastFolder = listing.path;
    const entry = (text, className, onclick) => button(make("bdi", {}, text), onclick, { className });
    const entries = [
      ...listing.folders.map((folder) => entry(folder.name, "folder", () => open(folder.path))),
      ...listing.files.map((file) => entry(file.name, "file", () => attempt(() => save(file.path)))),
    ];
    const up = listing.parent && button("Up", () => open(listing.parent));
    refill(starts, up, ...listing.starts.map((start) => button(start.name, () => open(start.path))));
    refill(list, ...(entries.length ? entries : [note("This folder has no recordings and no other folders.")]));
    list.scrollTop = 0;
  }

  open(lastFolder);
}
