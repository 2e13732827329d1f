// Loads the data files on demand. Each is a script that calls `receive`.
"use strict";

const DETAILS_PARTS_KEPT = 96;

const catalog = {};
const received = new Map();
const detailsParts = new Map();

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

async function loadCatalog() {
  const { fields, entries, ...facts } = await loadData("catalog");
  Object.assign(catalog, facts, { byId: new Map() });
  catalog.entries = entries.map((values, place) => {
    const entry = { place };
    fields.forEach((field, n) => (entry[field] = values[n]));
    entry.tags = entry.tags.map((n) => facts.tags[n]);
    catalog.byId.set(entry.id, entry);
    return entry;
  });
}

/** An entry with everything that its page shows. */
async function loadVideo(entry) {
  const part = detailsParts.get(entry.part) ?? loadData(`details-${entry.part}`);
  detailsParts.delete(entry.part);
  detailsParts.set(entry.part, part);
  if (detailsParts.size > DETAILS_PARTS_KEPT) detailsParts.delete(detailsParts.keys().next().value);
  const details = (await part).find((found) => found.id === entry.id);
  if (!details) throw new Error("The report was written again while it was open. Reload the page.");
  const [starts, ends, lines] = details.transcript;
  const trueSpans = (spans) => spans?.map(([start, end, tags]) => ({ start, end, tags }));
  return {
    ...entry,
    ...details,
    scenes: details.scenes.map(([start, end, score, tags]) => ({ start, end, score, tags })),
    sponsors: details.sponsors.map(([start, end, score, text, brand]) => ({
      start,
      end,
      score,
      text,
      brand,
    })),
    transcript: lines.map((text, n) => ({ start: starts[n], end: ends[n], text: text ?? "" })),
    thumbnails: details.thumbnails.map(([start, jpeg], n, all) => {
      return {
        start,
        end: all[n + 1]?.[0] ?? entry.length_s,
        src: `data:image/jpeg;base64,${jpeg}`,
      };
    }),
    truth: { scenes: trueSpans(details.truth.scenes), sponsors: trueSpans(details.truth.sponsors) },
  };
}

const overlap = (a, b) => Math.min(a.end, b.end) - Math.max(a.start, b.start);
const spanAt = (spans, time) => spans.find((span) => span.start <= time && time < span.end);

/** The one of `spans` that covers most of `span`, if any touches it. */
function mostOverlapping(spans, span) {
  const better = (best, next) =>
    overlap(next, span) > (best ? overlap(best, span) : 0) ? next : best;
  return spans.reduce(better, null);
}
