// The corrections that can be made. Each takes a list of spans and returns a new one, or the same
// list if there is nothing to do. Scenes go on tiling the video, and sponsor spans never overlap.
// A span whose times change loses its score, which was the model's opinion of other times.
"use strict";

const SHORTEST_SPAN_S = 0.1;

const toMs = (seconds) => Math.round(seconds * 1000) / 1000;
const sceneOf = (start, end, tags) => ({ start: toMs(start), end: toMs(end), tags });

function splitScene(scenes, time) {
  const scene = spanAt(scenes, time);
  if (!scene || Math.min(time - scene.start, scene.end - time) < SHORTEST_SPAN_S) return scenes;
  const halves = [sceneOf(scene.start, time, scene.tags), sceneOf(time, scene.end, scene.tags)];
  return scenes.toSpliced(scenes.indexOf(scene), 1, ...halves);
}

function mergeWithNext(scenes, index) {
  const [first, second] = [scenes[index], scenes[index + 1]];
  if (!first || !second) return scenes;
  const tags = [...new Set([...first.tags, ...second.tags])];
  return scenes.toSpliced(index, 2, sceneOf(first.start, second.end, tags));
}

/** Moves the boundary at the start of a scene. */
function moveBoundary(scenes, index, time) {
  const [before, after] = [scenes[index - 1], scenes[index]];
  if (after.end - before.start < 2 * SHORTEST_SPAN_S) return scenes;
  const at = toMs(clamp(time, before.start + SHORTEST_SPAN_S, after.end - SHORTEST_SPAN_S));
  if (at === after.start) return scenes;
  return scenes.toSpliced(
    index - 1,
    2,
    sceneOf(before.start, at, before.tags),
    sceneOf(at, after.end, after.tags),
  );
}

function addTags(scenes, index, typed) {
  const added = typed
    .split("|")
    .map((tag) => tag.trim())
    .filter(Boolean);
  const tags = [...new Set([...scenes[index].tags, ...added])];
  return tags.length === scenes[index].tags.length
    ? scenes
    : scenes.with(index, { ...scenes[index], tags });
}

function dropTag(scenes, index, tag) {
  return scenes.with(index, {
    ...scenes[index],
    tags: scenes[index].tags.filter((kept) => kept !== tag),
  });
}

/** Spans that meet become one, as ads back to back are one break. */
function addSponsor(sponsors, span) {
  const met = [span, ...sponsors.filter((other) => overlap(other, span) >= 0)];
  const joined = {
    start: toMs(Math.min(...met.map(({ start }) => start))),
    end: toMs(Math.max(...met.map(({ end }) => end))),
    brand: met.find(({ brand }) => brand)?.brand,
  };
  return [...sponsors.filter((other) => !met.includes(other)), joined].sort(
    (a, b) => a.start - b.start,
  );
}

function dropSponsor(sponsors, index) {
  return sponsors.toSpliced(index, 1);
}

/** `edge` is "start" or "end". */
function moveSponsorEdge(sponsors, index, edge, time, length) {
  const span = sponsors[index];
  const limits = {
    start: [0, Math.max(0, span.end - SHORTEST_SPAN_S)],
    end: [span.start + SHORTEST_SPAN_S, length],
  };
  const at = toMs(clamp(time, ...limits[edge]));
  return at === span[edge]
    ? sponsors
    : addSponsor(dropSponsor(sponsors, index), { ...span, [edge]: at });
}
