// Loads the data files on demand. Each is a script that calls `receive`.
"use strict";

const PARTS_KEPT = 192;

const catalog = {};
const received = new Map();
const keptParts = new Map();

function receive(name, value) {
  received.set(name, value);
}

function loadData(name) {
  return new Promise((resolve, reject) => {
    const path = `adpipe-report/data/${name}.js`;
    const done = () => {
      script.remove();
      if (received.has(name)) resolve(received.get(name));
      else reject(new Error(`${path} is missing. Reload the page, or run adpipe report again.`));
      received.delete(name);
    };
    // The query keeps a web server's cache from mixing two reports.
    const src = `${path}?${encodeURIComponent(catalog.written_at ?? Date.now())}`;
    const script = el("script", { src, onload: done, onerror: done });
    document.head.append(script);
  });
}

function loadPart(kind, number) {
  const name = `${kind}-${number}`;
  const part = keptParts.get(name) ?? loadData(name);
  keptParts.delete(name);
  keptParts.set(name, part);
  if (keptParts.size > PARTS_KEPT) keptParts.delete(keptParts.keys().next().value);
  return part;
}

/** In files that are ordered by key, the values of the keys from `first` to `last`. */
async function lookUp({ kind, first_keys: firstKeys }, first, last = first) {
  const loading = firstKeys.map(
    (key, n) => key <= last && !(firstKeys[n + 1] <= first) && loadPart(kind, n),
  );
  const parts = await Promise.all(loading.filter(Boolean));
  const isWanted = ([key]) => first <= key && key <= last;
  return parts.flatMap((pairs) => pairs.filter(isWanted)).map(([, value]) => value);
}

/** Gives names to the parts of each row. */
function records(rows, ...names) {
  return rows?.map((row) => {
    const record = {};
    names.forEach((name, n) => (record[name] = row[n]));
    return record;
  });
}

async function loadCatalog() {
  const { fields, entries, ...facts } = await loadData("catalog");
  Object.assign(catalog, facts, { entries: records(entries, ...fields), byId: new Map() });
  catalog.entries.forEach((entry, place) => {
    entry.place = place;
    entry.tags = entry.tags.map((n) => facts.tags[n]);
    entry.ads = records(entry.ads, "start", "end", "category", "brand", "code", "url", "industry");
    catalog.byId.set(entry.id, entry);
  });
}

/** All that a video's page shows. `scenes` and `sponsors` are the tables' spans for those tasks. */
async function loadVideo(entry) {
  const details = (await loadPart("details", entry.part)).find(({ id }) => id === entry.id);
  if (!details) throw new Error("The report was written again while it was open. Reload the page.");
  const spans = (rows, ...names) => records(rows, "start", "end", ...names);
  const findings = records(details.findings, "score", "form", "evidence", "text");
  const [starts, ends, lines] = details.transcript;
  return {
    ...details,
    entry,
    length_s: entry.length_s,
    scenes: spans(details.scenes, "score", "tags"),
    sponsors: entry.ads.map((ad, n) => ({ ...ad, ...findings[n] })),
    mentions: spans(details.mentions, "text", "source"),
    screen: spans(details.screen, "text"),
    repeats: spans(details.repeats, "clip"),
    transcript: lines.map((text, n) => ({ start: starts[n], end: ends[n], text: text ?? "" })),
    thumbnails: details.thumbnails.map(([start, jpeg], n, all) => ({
      start,
      end: all[n + 1]?.[0] ?? entry.length_s,
      src: `data:image/jpeg;base64,${jpeg}`,
    })),
    truth: {
      scenes: spans(details.truth.scenes, "tags"),
      sponsors: spans(details.truth.sponsors, "tags"),
    },
  };
}

/** Everywhere that a clip airs, by video and then by time. */
async function loadAirings(clip) {
  const [airings = []] = await lookUp(catalog.clips, clip);
  return records(airings, "start", "end", "id");
}

const overlap = (a, b) => Math.min(a.end, b.end) - Math.max(a.start, b.start);
const spanAt = (spans, time) => spans.find((span) => span.start <= time && time < span.end);
const isPaid = (ad) => ad.category === "sponsor";

/** Whether the video is itself this ad. */
const isWhole = (ad, length) => ad.start <= 0.5 && ad.end >= length - 0.5;

/** The one of `spans` that covers most of `span`, if any touches it. */
function mostOverlapping(spans, span) {
  const better = (best, next) =>
    overlap(next, span) > (best ? overlap(best, span) : 0) ? next : best;
  return spans.reduce(better, null);
}
