// Making and finding elements, for the reports and the application.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** An element. Strings among its children become text, never markup. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function cell(className, ...children) {
  return make("td", { className }, ...children);
}

/** Texts in a line, each on its own, so that one written right to left cannot reorder the rest. */
export function dotted(texts) {
  return texts.filter(Boolean).flatMap((text) => [" · ", make("bdi", {}, text)]).slice(1);
}

/** The same for a name inside a sentence or a tooltip, which cannot hold elements. */
export function isolated(text) {
  return /[^\0-\u058f]/.test(text) ? `\u2068${text}\u2069` : text;
}

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hour, minute] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const second = (rounded % 60).toFixed(decimals).replace(/^\d\b/, "0$&");
  return hour ? `${hour}:${String(minute).padStart(2, "0")}:${second}` : `${minute}:${second}`;
}

export function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Mark these elements, and no others within the scope, as the current ones. */
export function markCurrent(scope, ...elements) {
  for (const old of scope.querySelectorAll("[aria-current]")) old.removeAttribute("aria-current");
  for (const element of elements) element?.setAttribute("aria-current", "true");
}

/** Scroll no further than it takes. */
export function bringIntoView(element) {
  element?.scrollIntoView({ block: "nearest" });
}
