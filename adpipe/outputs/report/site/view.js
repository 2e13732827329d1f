// What is being looked at. It lives in the address, so reloads, links and Back all work.
"use strict";

const isChecked = (entry) => entry.sponsor_status === "checked" || isReviewed(entry, "sponsors");

// Those named after a task are its review queue.
const FILTERS = {
  "": ["All videos", () => true],
  sponsors: ["Ads to review", (entry) => awaitsReview(entry, "sponsors")],
  scenes: ["Scenes to review", (entry) => awaitsReview(entry, "scenes")],
  reviewed: ["Reviewed", (entry) => TASKS.some((task) => isReviewed(entry, task))],
  sponsored: ["With a paid ad", ({ now }) => now.airtime > 0],
  unnamed: ["With an ad of no brand", ({ now }) => now.ads.some((ad) => isPaid(ad) && !ad.brand)],
  selfpromo: ["With self-promotion", ({ now }) => !now.ads.every(isPaid)],
  clean: ["Checked, no paid ad", (entry) => isChecked(entry) && !entry.now.airtime],
  unchecked: ["Not checked for ads", (entry) => !isChecked(entry)],
  repeated: ["With repeated footage", (entry) => entry.has_repeats],
  failed: ["Failed", (entry) => entry.failure !== null],
  warned: ["With a warning", (entry) => entry.has_warning],
  truth: ["In the truth file", (entry) => entry.has_truth],
};

const ORDERS = {
  "": ["Least certain first", (entry, view) => certaintyOf(entry, queueOf(view)) ?? 2],
  name: ["By name", () => 0],
  longest: ["Longest first", (entry) => -entry.length_s],
  sponsored: ["Most sponsored first", (entry) => -entry.now.airtime / (entry.length_s || 1)],
  iou: ["Lowest sponsor IoU first", (entry) => entry.iou ?? 2],
};

/**
 * Its keys are q, show, tag, brand, clip, cause, order and page; with video and t for a video's
 * page, or list for the advertisers'.
 */
function currentView() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function linkTo(changes, view = currentView()) {
  const pairs = Object.entries({ ...view, ...changes });
  return `#${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

const optionOf = (options, name) => options[Object.hasOwn(options, name) ? name : ""][1];
const queueOf = (view) => TASKS.find((task) => task === view.show);

/** The models' certainty of one task, or of all. Undefined if none has judged the video. */
function certaintyOf({ certainty }, task) {
  if (task) return certainty[task];
  const each = Object.values(certainty);
  return each.length ? each.reduce((a, b) => a * b) : undefined;
}

/** Sorts `entries`, in place. */
function inOrder(entries, view) {
  const [keyOf, keys] = [optionOf(ORDERS, view.order), new Float64Array(catalog.entries.length)];
  for (const entry of entries) keys[entry.place] = keyOf(entry, view);
  return entries.sort((a, b) => keys[a.place] - keys[b.place] || (a.id < b.id ? -1 : 1));
}

/** Resolves to a test of an entry by all of the view but its `show`, and to the search's terms. */
async function scopeOf(view) {
  const { terms, isFound } = await search(view.q ?? "");
  const airing = view.clip && new Set((await loadAirings(view.clip)).map(({ id }) => id));
  const isInScope = (entry) =>
    isFound(entry) &&
    (!view.tag || entry.now.tags.includes(view.tag)) &&
    (!view.brand || entry.now.brands.includes(view.brand)) &&
    (!view.clip || airing.has(entry.id)) &&
    (!view.cause || entry.failure === view.cause);
  return { terms, isInScope };
}

/** Where a video opens from the view: at what was searched or filtered for. */
function openingOf(video, view, terms) {
  const span =
    spansOf(video, "sponsors").find((ad) => view.brand && ad.brand === view.brand) ??
    video.repeats.find(({ clip }) => clip === view.clip) ??
    spansOf(video, "scenes").find(({ tags }) => tags.includes(view.tag));
  return (terms.length && momentOf(video, terms)) || { time: span?.start };
}
