// The corrections that can be made. Each takes a list of spans and returns a new one, or the same
// list if there is nothing to do. Scenes go on tiling the video, and ads never overlap.
"use strict";

const SHORTEST_SPAN_S = 0.1;
const NEW_AD_S = 10;

const toMs = (seconds) => Math.round(seconds * 1000) / 1000;
const canSplit = (span, time) => Math.min(time - span.start, span.end - time) >= SHORTEST_SPAN_S;

function changeSpan(spans, index, changes) {
  return spans.with(index, { ...spans[index], ...changes });
}

function dropSpan(spans, index) {
  return spans.toSpliced(index, 1);
}

/** `changes` apply to the second half. */
function splitSpan(spans, time, changes = {}) {
  const span = spanAt(spans, time);
  if (!span || !canSplit(span, time)) return spans;
  const halves = [
    { ...span, end: toMs(time) },
    { ...span, start: toMs(time), ...changes },
  ];
  return spans.toSpliced(spans.indexOf(span), 1, ...halves);
}

function mergeWithNext(scenes, index) {
  const [first, second] = [scenes[index], scenes[index + 1]];
  if (!first || !second) return scenes;
  const tags = [...new Set([...first.tags, ...second.tags])];
  return scenes.toSpliced(index, 2, { start: first.start, end: second.end, tags });
}

/** The earliest and latest times for the "start" or "end" of a span. It may shorten a neighbour. */
function edgeLimits(spans, index, edge, length) {
  const [before, span, after] = [spans[index - 1], spans[index], spans[index + 1]];
  const [low, high] =
    edge === "start"
      ? [before ? before.start + SHORTEST_SPAN_S : 0, span.end - SHORTEST_SPAN_S]
      : [span.start + SHORTEST_SPAN_S, after ? after.end - SHORTEST_SPAN_S : length];
  return [toMs(Math.min(low, span[edge])), toMs(Math.max(high, span[edge]))];
}

/** Moves the boundary at the start of a scene. */
function moveBoundary(scenes, index, time) {
  const at = toMs(clamp(time, ...edgeLimits(scenes, index, "start")));
  if (at === scenes[index].start) return scenes;
  return changeSpan(changeSpan(scenes, index - 1, { end: at }), index, { start: at });
}

function addTags(scenes, index, added) {
  const tags = [...new Set([...scenes[index].tags, ...added])];
  return tags.length === scenes[index].tags.length ? scenes : changeSpan(scenes, index, { tags });
}

function dropTag(scenes, index, tag) {
  return changeSpan(scenes, index, { tags: scenes[index].tags.filter((kept) => kept !== tag) });
}

/** Starts an ad at `time`. Inside another it takes the rest of that one, as in a break of two. */
function addAd(ads, time, length) {
  const blank = { category: "sponsor", brand: "", code: "", url: "" };
  const start = toMs(clamp(time, 0, Math.max(0, length - 1)));
  if (spanAt(ads, start)) return splitSpan(ads, start, blank);
  const index = ads.findLastIndex((ad) => ad.start < start) + 1;
  const end = toMs(Math.min(start + NEW_AD_S, ads[index]?.start ?? length));
  return end - start < SHORTEST_SPAN_S ? ads : ads.toSpliced(index, 0, { start, end, ...blank });
}

function moveAdEdge(ads, index, edge, time, length) {
  const at = toMs(clamp(time, ...edgeLimits(ads, index, edge, length)));
  if (at === ads[index][edge]) return ads;
  const moved = changeSpan(ads, index, { [edge]: at });
  const [near, itsEdge] = edge === "start" ? [index - 1, "end"] : [index + 1, "start"];
  const isCut = moved[near] && overlap(moved[near], moved[index]) > 0;
  return isCut ? changeSpan(moved, near, { [itsEdge]: at }) : moved;
}
