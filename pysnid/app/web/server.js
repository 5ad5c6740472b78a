// Requests to pysnid. A path is relative to the page, and so carries its token and its project.

import { sentence, tell } from "./parts/news.js";

const GONE = "pysnid has stopped. All that was saved is kept. Start it again to go on.";
const FORBIDDEN = 403;
const STALE = 409;

/** Something that was not done, with a message for the person who asked for it. */
export class Refusal extends Error {
  constructor(message, status) {
    super(status === FORBIDDEN ? GONE : sentence(message));
    this.isStale = status === STALE;
  }
}

export function get(path) {
  return request(path);
}

export function post(path, content = null) {
  return request(path, { method: "POST", body: JSON.stringify(content), keepalive: true });
}

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Refusal(GONE);
  });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response.json();
}

/** Sends a file, and resolves to its ticket. Only XMLHttpRequest tells how far that has come. */
export function upload(kind, file, { name = file.name, onProgress, signal } = {}) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("PUT", `uploads/${kind}?${new URLSearchParams({ name })}`);
    sending.upload.onprogress = ({ loaded }) => onProgress?.(loaded);
    sending.onload = () => {
      if (sending.status === 200) resolve(JSON.parse(sending.responseText).ticket);
      else reject(new Refusal(sending.responseText, sending.status));
    };
    sending.onerror = () => reject(new Refusal(`${name}: could not be copied; is the disk full?`));
    sending.onabort = () => resolve(null);
    signal?.addEventListener("abort", () => sending.abort());
    sending.send(file);
  });
}

// So no button has to catch a refusal, unless it has a better place to show it.
window.addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  tell(event.reason.message, true);
});
