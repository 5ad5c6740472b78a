// The line at the foot of the page, which says what has just happened.

import { $ } from "../shared/elements.js";

export function tell(text, isTrouble = false) {
  $("#news").textContent = text;
  $("#news").classList.toggle("trouble", isTrouble);
  $("#news").scrollTop = 0;
}

/** pysnid words its messages for a terminal. A file's name at the start keeps its letters. */
export function sentence(message) {
  const text = /^(?!pysnid)[a-z]+,? (?![^:]*\.\w+:)/.test(message) ? message[0].toUpperCase() + message.slice(1) : message;
  return /[.?!…]$/.test(text) ? text : `${text}.`;
}
