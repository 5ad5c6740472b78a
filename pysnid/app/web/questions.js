// Plays two segmentes, asks whether they are one singer, and goes on while that is worth it.
"use strict";

const panel = $("#question");
const voices = $$(".voices button");
const ear = new Audio(); // The second segment may be in another recording.
let question, excerpt;

async function nextQuestion(news = "") {
  const { folder } = chosenRow.dataset;
  showQuestion(undefined, "Looking for the best question…", news);
  try {
    const found = await request(`questions/${folder}`);
    if (!panel.open || folder !== chosenRow.dataset.folder) return;
    if (!found) return showQuestion(null, "More questions are not worth it here", news);
    const worth = `The answer should correct about ${Math.round(found.worth)} s, on average.`;
    showQuestion(found, "Is this one singer?", [news, worth].filter(Boolean).join(". "));
    hear(0, true);
  } catch (error) {
    showQuestion(null, "There can be no questions", error.message);
  }
}

/** `found` is null when the questions are over, and undefined while one is awaited. */
function showQuestion(found, heading, note) {
  question = found;
  stopHearing();
  $("#asking").textContent = heading;
  $("#worth").textContent = note;
  for (const button of $$("#question .answer, .voices button"))
    Object.assign(button, { disabled: !found, hidden: found === null });
  $("[data-reply=n]").hidden = found !== null || !chosenRow.nextElementSibling;
  $("[data-reply=z]").disabled = !recording?.history.undo;
  [found?.first, found?.second].forEach((span, index) => {
    const [isElsewhere, flag] = [index && found?.elsewhere, $$(".asked")[index]];
    const texts = span ? [isElsewhere && found.name, times(...span)] : ["…"];
    voices[index].lastElementChild.replaceChildren(...dotted(texts));
    flag.hidden = !span || isElsewhere;
    if (span) timeline.place(flag, ...span);
  });
  $("#asking").focus();
}

function hear(index, goesOn = false) {
  if (!question) return;
  const [start, end] = index ? question.second : question.first;
  const src = `${assets}/${index ? question.folder : recording.folder}/${recording.audio}`;
  if (ear.getAttribute("src") !== src) ear.src = src;
  stopHearing();
  [excerpt, ear.currentTime] = [{ index, start, end, goesOn }, start];
  markCurrent(panel, voices[index]);
  ear.play().catch(() => {});
}

function stopHearing() {
  ear.pause();
  excerpt = null;
  markCurrent(panel);
  for (const voice of voices) voice.style.removeProperty("--played");
}

function followEar() {
  if (!excerpt) return;
  const { index, start, end, goesOn } = excerpt;
  voices[index].style.setProperty("--played", `${(100 * (ear.currentTime - start)) / (end - start)}%`);
  if (ear.currentTime < end && !ear.ended) return;
  if (goesOn) hear(1);
  else stopHearing();
}

async function answer(text) {
  if (!question) return;
  const { first: span, second: to, elsewhere, version } = question;
  showQuestion(undefined, "Relabelling…", "");
  const news = await send({ verb: "answer", text, span, to, elsewhere, version }, null, "Noted");
  if (panel.open) nextQuestion(news ?? $("#news").textContent);
}

async function undoAnswer() {
  if (!recording.history.undo) return;
  showQuestion(undefined, "Undoing…", "");
  const news = await stepThroughHistory("undo");
  if (panel.open) nextQuestion(news ?? $("#news").textContent);
}

const replies = {
  1: () => hear(0),
  2: () => hear(1),
  s: () => answer("same"),
  d: () => answer("different"),
  u: () => answer("unsure"),
  z: undoAnswer,
  n: () => question === null && keys.n(),
  escape: () => panel.close(),
};

if (!isNight) {
  keys.q = () => {
    if (!recording) return;
    player.pause();
    timeline.zoomBy(0);
    panel.showModal();
    nextQuestion();
  };
}
panel.onclick = (event) => replies[event.target.closest("[data-reply]")?.dataset.reply]?.();
panel.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  replies[event.key.toLowerCase()]?.();
  event.stopPropagation();
};
panel.onclose = () => showQuestion(null, "", "");
// "timeupdate" is so rare that the next singer's first note would be heard.
setInterval(followEar, 40);
document.addEventListener("opened", () => panel.open && nextQuestion());
