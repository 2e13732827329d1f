// Corrections as CSV: the truth files that `label --corrections`, `train` and `evaluate` take.
"use strict";

const COLUMNS = {
  scenes: ["video", "start", "end", "tags", "content_hash"],
  sponsors: ["video", "start", "end", "category", "brand", "heard", "code", "url", "content_hash"],
};
const CATEGORIES = { sponsor: "Paid ad", selfpromo: "Self-promotion" };
const ROUNDING_S = 0.011;
// Where `cat` puts it if the file before has no last line end. A download's rows end in a hash.
const HEADER_AFTER_A_ROW = /(?<=[\da-f]{24}"?)(?=video[,;\t]start|"video"[,;\t])/;
const NO_HEADER = "no row above its data names video, start and end";

/** An apostrophe keeps a spreadsheet from running the cell. adpipe's reader takes it off. */
function csvCell(text) {
  // The space keeps the reader from taking the row for a comment.
  const safe = text.replace(/^\s*(?=[=+\-@])/, "'").replace(/^(?=# |```)/, " ");
  return /[",;|\s]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function truthFile(task) {
  const rows = [...corrections.saved[task].keys()].sort().flatMap((id) => {
    const spans = corrections.saved[task].get(id);
    const { content_hash } = catalog.byId.get(id);
    return (spans.length ? spans : [{}]).map((span) => {
      const cells = { ...span, video: id, tags: cellOf(span.tags ?? []), content_hash };
      return COLUMNS[task].map((name) => String(cells[name] ?? ""));
    });
  });
  const lines = [COLUMNS[task], ...rows].map((row) => row.map(csvCell).join(","));
  return `\ufeff${lines.join("\r\n")}\r\n`; // the mark tells Excel that this is UTF-8
}

/** Each row that is not empty, with its line. A spreadsheet may have saved it with semicolons. */
function* csvRows(text, line) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(
    `(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\n]*))(${separator}|\\n|$)`,
    "g",
  );
  let cells = [];
  for (const [whole, quoted, plain, end] of text.matchAll(cell)) {
    cells.push((quoted?.replaceAll('""', '"') ?? plain).trim().replace(/^'(?=[=+\-@])/, ""));
    if (end !== separator) {
      if (cells.some(Boolean)) yield { cells, line };
      cells = [];
    }
    line += whole.split("\n").length - 1;
  }
}

/** The rows under each header, by column name. Files that were joined have several headers. */
function csvSheets(text) {
  const sheets = [];
  const plain = text.replaceAll("\ufeff", "");
  plain.split(/\r\n?|\n/).forEach((whole, n) => {
    for (const line of whole.split(HEADER_AFTER_A_ROW)) {
      const names = line.toLowerCase().replaceAll('"', "").split(/[,;\t]/).map(spaced);
      if (["video", "start", "end"].every((name) => names.includes(name)))
        sheets.push({ names, line: n + 1, text: "" });
      if (sheets.length) sheets.at(-1).text += `${line}\n`;
      else if (names.filter(Boolean).length > 1) throw new Error(NO_HEADER); // else it is a title
    }
  });
  if (!sheets.length) throw new Error(NO_HEADER);
  return sheets.map(({ names, line, text }) => {
    const [, ...rows] = csvRows(text, line);
    const named = ({ cells, line }) => ({ ...records([cells], ...names)[0], line });
    return { names, line, rows: rows.map(named) };
  });
}

/**
 * What a downloaded file says: {task, id, hash, spans} for each video, with the `line` of its
 * header if there are several. Throws what is wrong.
 */
function readTruthFile(text) {
  return csvSheets(text).flatMap(({ names, line, rows }, _, all) => {
    // 0.1.0 gave both tasks the same columns, with no hash.
    const isTagged = names.includes("content_hash") || rows.some(({ tags }) => tags);
    const task = names.includes("tags") && isTagged ? "scenes" : "sponsors";
    const videos = new Map();
    for (const row of rows) {
      const { video: id, content_hash: hash } = row;
      if (!videos.has(id)) videos.set(id, { task, id, spans: [], line: all.length > 1 && line });
      videos.get(id).hash ||= hash;
      if (row.start || row.end) videos.get(id).spans.push(spanOf(task, row));
    }
    for (const { spans } of videos.values()) spans.sort((a, b) => a.start - b.start);
    return [...videos.values()];
  });
}

function spanOf(task, row) {
  const [start, end] = [row.start, row.end].map((time) => secondsOf(time ?? ""));
  if (start === null || end === null || toMs(start) >= toMs(end))
    throw new Error(`line ${row.line} needs a start, and a later end, in seconds`);
  const times = { start: toMs(start), end: toMs(end) };
  if (task === "scenes") return { ...times, tags: tagsInCell(row.tags ?? "") };
  if (row.category === undefined) return times;
  const category = row.category.toLowerCase().replace(/^self.?promo(tion)?$/, "selfpromo");
  if (category && !Object.hasOwn(CATEGORIES, category))
    throw new Error(`line ${row.line} has a category that is neither sponsor nor selfpromo`);
  return { ...row, ...times, category: category || "sponsor" };
}

/** Why spans that were read cannot stand for a video, if they cannot. */
function faultOf(task, spans, entry) {
  const gaps = spans.map((span, n) => span.start - (spans[n - 1]?.end ?? 0));
  if (gaps.some((gap) => gap < -ROUNDING_S)) return "its rows overlap";
  if (spans.at(-1)?.end > entry.length_s + 0.5) return "its rows go past the video's end";
  const isTiled = spans.length && gaps.every((gap) => gap <= ROUNDING_S);
  if (task === "scenes" && !isTiled) return "its scenes leave a gap";
}
