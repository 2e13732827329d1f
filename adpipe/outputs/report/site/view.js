// What is being looked at. It lives in the address, so reloads, links and Back all work.
"use strict";

const FILTERS = {
  "": ["All videos", () => true],
  sponsored: ["With a sponsor", (entry) => entry.sponsored_s > 0],
  clean: [
    "Checked, no sponsor",
    (entry) => entry.sponsor_status === "checked" && !entry.sponsored_s,
  ],
  unchecked: ["Not checked for sponsors", (entry) => entry.sponsor_status !== "checked"],
  failed: ["Failed", (entry) => entry.failure !== null],
  warned: ["With a warning", (entry) => entry.has_warning],
  reviewed: ["Reviewed", (entry) => corrections.has(entry)],
  unreviewed: ["Not reviewed", (entry) => !corrections.has(entry)],
  truth: ["In the truth file", (entry) => entry.has_truth],
};

const ORDERS = {
  "": ["Least certain first", (entry) => entry.certainty ?? 2],
  name: ["By name", () => 0],
  longest: ["Longest first", (entry) => -entry.length_s],
  sponsored: ["Most sponsored first", (entry) => -entry.sponsored_s / (entry.length_s || 1)],
  iou: ["Lowest sponsor IoU first", (entry) => entry.iou ?? 2],
};

const sortedEntries = new Map();

/** Its keys are q, show, tag, brand, cause, order and page; with video and t for a video's page. */
function currentView() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function linkTo(changes) {
  const view = Object.entries({ ...currentView(), ...changes });
  return `#${new URLSearchParams(view.filter(([, value]) => value))}`;
}

const optionOf = (options, name) => options[Object.hasOwn(options, name) ? name : ""][1];

function entriesInOrder(order) {
  if (!sortedEntries.has(order)) {
    const keys = catalog.entries.map(optionOf(ORDERS, order));
    const compare = (a, b) => keys[a.place] - keys[b.place] || (a.id < b.id ? -1 : 1);
    sortedEntries.set(order, [...catalog.entries].sort(compare));
  }
  return sortedEntries.get(order);
}

/** Yields the view's entries, in order: several times while a search is under way. */
async function* entriesOf(view) {
  const isShown = optionOf(FILTERS, view.show);
  const entries = entriesInOrder(view.order).filter(
    (entry) =>
      isShown(entry) &&
      (!view.tag || entry.tags.includes(view.tag)) &&
      (!view.brand || entry.brands.includes(view.brand)) &&
      (!view.cause || entry.failure === view.cause),
  );
  const terms = termsOf(view.q ?? "");
  if (!terms.length || !entries.length) return yield { entries, share: 1 };
  let shownAt = performance.now();
  for await (const { places, share } of search(terms)) {
    if (share < 1 && performance.now() - shownAt < 400) continue;
    yield { entries: entries.filter((entry) => places.has(entry.place)), share };
    shownAt = performance.now();
  }
}
