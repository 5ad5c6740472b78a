// A report reads a recording from a script, since a page opened from disk may not fetch JSON.
"use strict";

function openRecording(folder) {
  const src = `${assets}/${folder}/turns.js`;
  const script = document.head.appendChild(make("script", { src }));
  script.onload = () => script.remove();
  script.onerror = () => {
    if (folder === chosenRow.dataset.folder)
      closeRecording(`Cannot read ${src}. Was it moved or renamed?`);
  };
}
