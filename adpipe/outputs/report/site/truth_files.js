// Downloads the reviewed videos as truth files for `adpipe train` and `adpipe evaluate`.
"use strict";

/** An apostrophe keeps a spreadsheet from running the cell. adpipe's reader takes it off. */
function csvCell(text) {
  const safe = text.replace(/^\s*(?=[=+\-@])/, "'").replace(/^# /, " # "); // or the reader would take the row for a comment
  return /[",;\s]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function reviewedIds(task) {
  return [...corrections.saved]
    .filter(([, saved]) => saved[task])
    .map(([id]) => id)
    .sort();
}

function truthFile(task) {
  const rows = reviewedIds(task).flatMap((id) => {
    const spans = corrections.saved.get(id)[task];
    if (!spans.length) return [[id, "", "", ""]]; // looked at, and it has no sponsor
    return spans.map(({ start, end, tags = [] }) => [
      id,
      String(start),
      String(end),
      tags.join("|"),
    ]);
  });
  const lines = [["video", "start", "end", "tags"], ...rows].map((row) =>
    row.map(csvCell).join(","),
  );
  return `\ufeff${lines.join("\r\n")}\r\n`; // the mark tells Excel that this is UTF-8
}

function download(task) {
  const href = URL.createObjectURL(new Blob([truthFile(task)], { type: "text/csv" }));
  el("a", { href, download: `${task}-truth.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

function showDownloads() {
  const buttons = TASKS.map((task) => {
    const videos = reviewedIds(task).length;
    const title = `Download ${task}-truth.csv: ${counted(videos, "reviewed video")}`;
    const attributes = {
      type: "button",
      title,
      "aria-label": title,
      onclick: () => download(task),
    };
    return (
      videos &&
      el(
        "button.button",
        attributes,
        `↓ ${task}`,
        el("span.wide-only", {}, "truth"),
        el("b.badge", {}, count(videos)),
      )
    );
  });
  fill(document.getElementById("downloads"), buttons);
}
