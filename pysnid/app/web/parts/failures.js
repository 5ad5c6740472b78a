// The notice under the header about files that could not be used. It stays until it is dismissed.

import { project, readState } from "../project.js";
import { post } from "../server.js";
import { $, make } from "../shared/elements.js";
import { sentence } from "./news.js";
import { bullets, button, refillIfChanged, row } from "./widgets.js";

/** The messages about files that never got as far as the project. */
export const refusedUploads = [];

export function showFailures() {
  const messages = [...refusedUploads, ...project.state.failures];
  // A night that lacks a part would look complete on its other pages. Tapes do not depend on each other.
  const isWanted = project.overview.isNight || location.hash === "#recordings";
  $("#failures").hidden = !(messages.length && isWanted);
  const outcome = project.overview.isNight ? ", so the night does not have it." : ". Your other files are not affected.";
  const heading = make("strong", { className: "grows" }, `This could not be used${outcome}`);
  refillIfChanged($("#failures"), row(heading, button("Dismiss", dismiss)), bullets(messages.map(sentence)));
}

async function dismiss() {
  refusedUploads.length = 0;
  await post("dismiss");
  await readState();
}
