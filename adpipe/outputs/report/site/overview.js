// The catalog in figures: totals, and the counts that double as filters.
"use strict";

const BARS_SHOWN = 12;

function tile(label, figure, note) {
  return el(
    "div.tile",
    {},
    el("dt", {}, label),
    el("dd.figure", {}, figure),
    el("dd.note", {}, note),
  );
}

function totals() {
  const { entries, tags } = catalog;
  const checked = entries.filter((entry) => entry.sponsor_status === "checked");
  const checkedS = sum(checked, (entry) => entry.length_s);
  const sponsored = checked.filter((entry) => entry.sponsored_s > 0);
  const share = checkedS
    ? percent(sum(sponsored, (entry) => entry.sponsored_s) / checkedS, 1)
    : "–";
  const where = `in ${count(sponsored.length)} of ${count(checked.length)} checked`;
  const failed = entries.filter((entry) => entry.failure !== null).length;
  const warned = entries.filter((entry) => entry.has_warning).length;
  return el(
    "dl.tiles",
    {},
    tile(
      "Videos",
      count(entries.length),
      `${roughLength(sum(entries, (entry) => entry.length_s))} in all`,
    ),
    tile(
      "Scenes",
      count(sum(entries, (entry) => entry.scenes)),
      `${counted(tags.length, "tag")} in use`,
    ),
    tile("Time sponsored", share, checked.length ? where : "no video was checked"),
    tile("Failed", count(failed), `${count(warned)} with a warning`),
  );
}

/** [value, number of videos], commonest first. */
function frequencies(valuesOf) {
  const videos = new Map();
  for (const entry of catalog.entries) {
    for (const value of valuesOf(entry)) videos.set(value, (videos.get(value) ?? 0) + 1);
  }
  return [...videos].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
}

function bar(share) {
  return el("span.bar", {}, el("span", { style: { width: percent(share, 1) } }));
}

/** The first rows, and the others behind a disclosure. */
function firstAndRest(rows) {
  const rest = rows.slice(BARS_SHOWN);
  const more = el("details", {}, el("summary", {}, `${count(rest.length)} more`), rest);
  return [rows.slice(0, BARS_SHOWN), rest.length && more];
}

/** A panel of counts. Pressing one sets the view's `key` to it. */
function facet(title, key, found, change) {
  const rows = found.map(([value, videos]) => {
    const onclick = () => change({ [key]: currentView()[key] === value ? "" : value });
    const attributes = { type: "button", "data-facet": key, value, title: value, onclick };
    return el(
      `button.facet.${key}`,
      attributes,
      el("span.name", {}, value),
      el("span.number", {}, count(videos)),
      bar(videos / found[0][1]),
    );
  });
  return rows.length && panel(title, el("span.note", {}, "videos"), firstAndRest(rows));
}

function facets(change) {
  const causeOf = (entry) => (entry.failure === null ? [] : [entry.failure]);
  return [
    facet(
      "Tags",
      "tag",
      frequencies((entry) => entry.tags),
      change,
    ),
    facet(
      "Sponsors",
      "brand",
      frequencies((entry) => entry.brands),
      change,
    ),
    facet("Failures by cause", "cause", frequencies(causeOf), change),
  ];
}
