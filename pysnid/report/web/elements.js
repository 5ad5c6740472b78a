// Making and finding elements, for every page.
// These are classic scripts that share one scope: a page opened from disk may not load modules.
"use strict";

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

/** An element. Strings among its children become text, never markup. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function cell(className, ...children) {
  return make("td", { className }, ...children);
}

/** Texts in a line, each on its own, so that one written right to left cannot reorder the rest. */
function dotted(texts) {
  return texts.filter(Boolean).flatMap((text) => [" · ", make("bdi", {}, text)]).slice(1);
}

/** The same for a name inside a sentence or a tooltip, which cannot hold elements. */
function isolated(text) {
  return /[^\0-\u058f]/.test(text) ? `\u2068${text}\u2069` : text;
}

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hour, minute] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const second = (rounded % 60).toFixed(decimals).replace(/^\d\b/, "0$&");
  return hour ? `${hour}:${String(minute).padStart(2, "0")}:${second}` : `${minute}:${second}`;
}

function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Mark these elements, and no others within the scope, as the current ones. */
function markCurrent(scope, ...elements) {
  for (const old of scope.querySelectorAll("[aria-current]")) old.ariaCurrent = null;
  for (const element of elements) element?.setAttribute("aria-current", "true");
}

/** Scroll no further than it takes. The style sheet keeps the footer's height clear. */
function bringIntoView(element) {
  element?.scrollIntoView({ block: "nearest" });
}

function measureFooter() {
  document.documentElement.style.setProperty("--footer", `${$("footer").offsetHeight}px`);
}

measureFooter();
new ResizeObserver(measureFooter).observe($("footer"));
