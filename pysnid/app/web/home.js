// The first page: the projects in the folder, and how to begin one.

import { askForText } from "./parts/dialogs.js";
import { lengthInWords } from "./parts/widgets.js";
import { get, post } from "./server.js";
import { $, cell, counted, make } from "./shared/elements.js";

function addressOf(name) {
  return `projects/${encodeURIComponent(name)}/`;
}

function begin(isNight) {
  const example = isNight ? "Friday at the club" : "Village tapes 1987";
  askForText({
    title: isNight ? "What is this night called?" : "What is this collection called?",
    hint: `Choose any name, such as “${example}”.`,
    saveText: "Create",
    async save(title) {
      const { name } = await post("projects", { title, is_night: isNight });
      location.href = addressOf(name);
    },
  });
}

function projectRow({ name, title, isNight, recordings, seconds, changed, trouble }) {
  const kind = isNight ? "Karaoke night" : counted(recordings, "recording");
  const about = trouble ?? (seconds ? `${kind}, ${lengthInWords(seconds)}` : kind);
  const day = new Date(1000 * changed).toLocaleDateString(undefined, { dateStyle: "medium" });
  const link = make("a", { href: addressOf(name), className: "link", dir: "auto" }, title);
  return make("tr", {}, cell("what", link), cell("note", about), cell("number note", day));
}

async function listProjects() {
  const { place, projects } = await get("projects");
  $("#projects").hidden = !projects.length;
  $("#projects tbody").replaceChildren(...projects.map(projectRow));
  $("#place").textContent = `Projects are kept in ${place}.`;
}

$("#new-archive").onclick = () => begin(false);
$("#new-night").onclick = () => begin(true);
window.addEventListener("pageshow", listProjects);
