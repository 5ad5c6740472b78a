// From a recording's data to its lanes.
// A lane is {name, kind, colour, marks}, and a mark {lane, start, end, texts, look, height, label}.
"use strict";

function lanesOf(recording) {
  const heading = (name) => ({ name, kind: "title", colour: "", marks: [] });
  const lanes = recording.singers.map((lane) => turnLane(lane, "singer"));
  if (recording.items.length) lanes.unshift(itemLane(recording.items));
  if (recording.votes.length) lanes.push(voteLane(recording.votes));
  lanes.push(...recording.sounds.map((lane) => turnLane(lane, "sound")));
  if (recording.score) {
    lanes.push(heading("Reference"), ...recording.reference.map((lane) => turnLane(lane, "true")));
    lanes.push(heading("Errors"), ...recording.errors.map((lane) => turnLane(lane, "error")));
  }
  for (const lane of lanes) for (const mark of lane.marks) mark.lane = lane;
  return lanes;
}

function times(start, end) {
  return `${clock(start, 1)} to ${clock(end, 1)}`;
}

function turnLane(lane, kind) {
  const marks = lane.turns.map(([start, end, confidence, look]) => {
    const percent = confidence === null ? "" : `${Math.floor(100 * confidence + 1e-6)} % sure`;
    const trust = kind !== "singer" ? "" : look === "checked" ? look : percent;
    const texts = [lane.name, times(start, end), trust];
    const confirmed = look === "checked";
    return { start, end, confidence, confirmed, trust, texts, look: kind === "singer" ? look : "" };
  });
  return { ...lane, kind, marks };
}

function itemLane(listed) {
  const marks = listed.map((item, index) => ({
    ...item,
    index,
    label: item.title || `${index + 1}`,
    texts: [`Item ${index + 1}`, item.title, item.singer, item.kind],
  }));
  return { name: "Items", kind: "items", colour: "#ddd9cf", marks };
}

function voteLane(votes) {
  const most = votes.reduce((most, [, count]) => Math.max(most, count), 1);
  const marks = votes.map(([time, count]) => {
    const texts = [`Boundary at ${clock(time, 1)}`, `votes: ${count}`];
    return { start: time, end: time, texts, height: count / most };
  });
  return { name: "DCAP votes", kind: "votes", colour: "#636a74", marks };
}
