// The catalog in figures: totals, the state of the review, and the counts that double as filters.
"use strict";

const BARS_SHOWN = 10;

/** The heading and the tabs of the catalog's two pages. */
function catalogHeading() {
  const style = { dateStyle: "medium", timeStyle: "short" };
  const written = new Date(catalog.written_at).toLocaleString([], style);
  const tab = (name, list) => {
    const isOpen = Boolean(list) === Boolean(currentView().list);
    const attributes = { href: linkTo({ list }, {}), "data-key": `${name} tab` };
    return el("a", { ...attributes, "aria-current": isOpen && "page" }, name);
  };
  return el(
    "div.heading",
    {},
    el("div", {}, el("h1", {}, catalog.name), note(`Report written ${written}`)),
    el("nav.tabs", { "aria-label": "Lists" }, tab("Videos"), tab("Advertisers", "advertisers")),
  );
}

function tile(label, figure, remark) {
  return el(
    "div.tile",
    {},
    el("dt", {}, label),
    el("dd.figure", {}, figure),
    el("dd.note", {}, remark),
  );
}

function totals(advertisers, tags) {
  const { entries } = catalog;
  const length = (some) => sum(some, (entry) => entry.length_s);
  const checked = entries.filter(isChecked);
  const sponsored = checked.filter(({ now }) => now.airtime > 0);
  const airtime = sum(sponsored, ({ now }) => now.airtime);
  const share = length(checked) ? percent(airtime / length(checked), 1) : "–";
  const where = `in ${count(sponsored.length)} of ${count(checked.length)} checked`;
  const ads = sum(sponsored, ({ now }) => now.ads.filter(isPaid).length);
  const scenes = sum(entries, ({ now }) => now.sceneCount);
  const failed = entries.filter((entry) => entry.failure !== null).length;
  const warned = entries.filter((entry) => entry.has_warning).length;
  return el(
    "dl.tiles",
    {},
    tile("Videos", count(entries.length), `${roughLength(length(entries))} in all`),
    tile("Paid ads", count(ads), `of ${counted(advertisers.length, "advertiser")}`),
    tile("Time sponsored", share, checked.length ? where : "no video was checked"),
    tile("Scenes", count(scenes), `${counted(tags.length, "tag")} in use`),
    tile("Failed", count(failed), `${count(warned)} with a warning`),
  );
}

/** A task's progress, and the way into its queue. */
function progress(task) {
  const entries = catalog.entries.filter((entry) => hasTask(entry, task));
  const waiting = entries.filter((entry) => !isReviewed(entry, task));
  const done = entries.length - waiting.length;
  const start = () => {
    const [first] = inOrder(waiting, { show: task });
    location.hash = linkTo({ show: task, video: first.id }, {});
  };
  const action = `Review ${TASK_NAMES[task].toLowerCase()}`;
  return (
    entries.length &&
    el(
      "div.tile.progress",
      {},
      el("b", {}, TASK_NAMES[task]),
      note(`${count(done)} of ${counted(entries.length, "video")} reviewed`),
      waiting.length ? button(action, start, {}, "button.primary") : el("b.done", {}, "✓ Done"),
      bar(done / entries.length),
    )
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

/** A panel of [value, size, the size in words]. Pressing one sets the view's `key` to it. */
function facet(title, unit, key, found, change) {
  const row = ([value, size, text = count(size)]) => {
    const isSet = () => currentView()[key] === value;
    const onclick = () => change({ [key]: isSet() ? "" : value });
    const marks = { "data-facet": key, "data-key": key + value, "aria-pressed": `${isSet()}` };
    return el(
      `button.facet.${key}`,
      { type: "button", value, title: value, onclick, ...marks },
      el("span.name", {}, value),
      el("span.number", {}, text),
      bar(size / found[0][1]),
    );
  };
  const rows = growing(el("div.facets"), found, row, BARS_SHOWN);
  return found.length && panel(title, note(unit), rows);
}

function overview(change) {
  const advertisers = advertisersOf(catalog.entries).filter(({ brand }) => brand);
  const airtimes = advertisers.map(({ brand, airtime, videos }) => [
    brand,
    airtime,
    dotted(clock(airtime), count(videos.size)),
  ]);
  const tags = frequencies(({ now }) => now.tags);
  const causes = frequencies(({ failure }) => (failure === null ? [] : [failure]));
  return {
    figures: [totals(advertisers, tags), el("div.queues", {}, TASKS.map(progress))],
    facets: [
      facet("Advertisers", "airtime · videos", "brand", airtimes, change),
      facet("Tags", "videos", "tag", tags, change),
      facet("Failures by cause", "videos", "cause", causes, change),
    ],
  };
}
