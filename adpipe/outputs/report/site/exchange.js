// Corrections leave as downloads, and come in from files and from what 0.1.0's report kept.
"use strict";

const KEY_OF_0_1_0 = /^adpipe:\w+:(\w*):(.*)$/s; // the tables, the start of the hash, and the id
const CONFLICTS_SHOWN = 10;

function showExchange() {
  const onchange = () => importFiles([...chooser.files]).finally(() => (chooser.value = ""));
  const attributes = { type: "file", accept: ".csv", multiple: true, hidden: true, onchange };
  const chooser = el("input", attributes);
  const title = "Import downloaded corrections";
  const downloads = el("span.row");
  const draw = () => fill(downloads, TASKS.map(downloadButton));
  fill(
    document.getElementById("exchange"),
    downloads,
    button("Import", () => chooser.click(), { title }),
    chooser,
  );
  draw();
  addEventListener("corrected", draw);
}

function downloadButton(task) {
  const [name, videos] = [`${task}-truth.csv`, corrections.saved[task].size];
  const title = `Download ${name}: ${counted(videos, "reviewed video")}`;
  const onclick = () => {
    const href = URL.createObjectURL(new Blob([truthFile(task)], { type: "text/csv" }));
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60e3);
    say(`To put these in the tables, give adpipe label --corrections ${name}`);
    warnOfReplaced(task, name);
  };
  const attributes = { type: "button", title, "aria-label": title, "data-key": name, onclick };
  const badge = el("b.badge", {}, count(videos));
  return videos && el("button.button", attributes, `↓ ${TASK_NAMES[task]}`, badge);
}

/** A browser keeps its reviews, so an old one may be about to undo a colleague's newer one. */
async function warnOfReplaced(task, name) {
  if (document.getElementById("alert").textContent.startsWith(name)) showAlert();
  const replaced = [];
  for (const entry of catalog.entries) {
    const own = entry.reviewed.includes(task) && corrections.of(entry, task);
    if (own && signature(task, own) !== signature(task, (await loadVideo(entry))[task]))
      replaced.push(entry);
  }
  if (!replaced.length) return;
  const item = ({ id }) => el("li", {}, el("a.link", { href: linkTo({ video: id }, {}) }, id));
  showAlert([
    `${name} will replace the tables' review of ${counted(replaced.length, "video")}. `,
    "To keep that review, Reset the video and download again. ",
    button("Close", () => showAlert(), {}, "link"),
    growing(el("ol"), replaced, item, 5),
  ]);
}

/** 0.1.0 gave a paid span times alone. As in `adpipe label`, it keeps the model's names. */
function offerOf(source, entry, task, spans) {
  const asAd = (span) => {
    if (span.category) return span;
    const met = entry.ads.filter((ad) => isPaid(ad) && overlap(ad, span) > 0);
    const { brand, code, url } = met.length === 1 ? met[0] : {};
    return { ...span, category: "sponsor", brand: brand ?? span.brand, code, url };
  };
  return { source, entry, task, spans: task === "sponsors" ? spans.map(asAd) : spans };
}

async function importFiles(files) {
  const [offers, leftOut] = [[], []];
  for (const file of files) {
    try {
      const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
      for (const { task, id, hash, spans, line } of readTruthFile(text)) {
        const source = line ? `${file.name} (from line ${line})` : file.name;
        const entry = catalog.byId.get(id);
        const isStale = hash && hash !== entry?.content_hash;
        const fault = !entry
          ? "this report has no such video"
          : isStale
            ? "the video's file has changed since"
            : faultOf(task, spans, entry);
        if (fault) leftOut.push(`${source}, ${id}: ${fault}`);
        else offers.push(offerOf(source, entry, task, spans));
      }
    } catch (error) {
      const cause = error instanceof TypeError ? "it is not CSV in UTF-8" : error.message;
      leftOut.push(`All of ${file.name}: ${cause}`);
    }
  }
  const { added, known, conflicts } = await takeAgreed(offers);
  const summary = [
    el("p", {}, `${counted(added, "review")} added, and ${count(known)} already here.`),
    leftOut.length &&
      el(
        "div.notice.bad",
        {},
        el("b", {}, `${count(leftOut.length)} left out`),
        growing(el("ol"), leftOut, (text) => el("li", {}, text), 5),
      ),
  ];
  if (conflicts.length) await settle(conflicts, summary);
  else await ask("Import", summary, { no: "Close" });
}

/** 0.1.0 kept corrections by the tables' path, so several may exist for one video. */
async function adoptOlderCorrections() {
  const [offers, keys] = [[], []];
  corrections.withStorage(() => {
    for (const key of Object.keys(localStorage)) {
      const [, hash, id] = key.match(KEY_OF_0_1_0) ?? [];
      const entry = catalog.byId.get(id);
      if (!entry || entry.content_hash.slice(0, 8) !== hash) continue;
      keys.push(key);
      for (const [task, spans] of Object.entries(JSON.parse(localStorage[key])))
        offers.push(offerOf("An earlier report", entry, task, spans));
    }
  });
  const { conflicts } = await takeAgreed(offers);
  const isSettled = !conflicts.length || (await settle(conflicts));
  if (isSettled && corrections.areKept) for (const key of keys) localStorage.removeItem(key);
}

/** Saves the offers that nothing contradicts. A conflict lists the versions, its own first. */
async function takeAgreed(offers) {
  const groups = grouped(offers, ({ entry, task }) => corrections.keyOf(entry, task));
  const result = { added: 0, known: 0, conflicts: [] };
  // In the catalog's order, each file of details loads once.
  for (const group of [...groups.values()].sort(([a], [b]) => a.entry.place - b.entry.place)) {
    const [{ entry, task }] = group;
    const own = await ownVersion(entry, task);
    const alike = grouped(own ? [own, ...group] : group, ({ spans }) => signature(task, spans));
    const versions = [...alike.values()].map((same) => ({
      spans: same[0].spans,
      sources: [...new Set(same.map(({ source }) => source))],
    }));
    const present = own && versions[0];
    if (versions.length > 1)
      result.conflicts.push({ entry, task, versions, present, chosen: present });
    else if (own) result.known++;
    else if (corrections.save(entry, task, group[0].spans)) result.added++;
  }
  return result;
}

async function ownVersion(entry, task) {
  const spans = corrections.of(entry, task);
  if (spans) return { source: "This browser", spans };
  if (isReviewed(entry, task))
    return { source: "The tables", spans: (await loadVideo(entry))[task] };
}

/** Lets the person choose. Resolves to whether every conflict now has a version. */
async function settle(conflicts, summary) {
  const list = el("div.stack");
  const draw = () => fill(list, growing(el("div.stack"), conflicts, conflictRow, CONFLICTS_SHOWN));
  const sources = new Set(conflicts.flatMap(({ versions }) => versions.flatMap((v) => v.sources)));
  const chooseAll = (source) => () => {
    const isItsOwn = ({ sources }) => sources.includes(source);
    for (const each of conflicts) each.chosen = each.versions.find(isItsOwn) ?? each.chosen;
    draw();
  };
  const forAll = [...sources].map((source) => button(source, chooseAll(source)));
  draw();
  const content = [
    summary,
    el("p", {}, "Choose a version of each. Rows that differ are marked."),
    conflicts.length > 1 && el("div.row.wrap", {}, note("For all, take"), forAll),
    list,
  ];
  const choices = { yes: "Use the chosen", no: "Leave as they are" };
  if (!(await ask(counted(conflicts.length, "conflict"), content, choices))) return false;
  for (const { entry, task, present, chosen } of conflicts)
    if (chosen && chosen !== present) corrections.save(entry, task, chosen.spans);
  const open = conflicts.filter(({ chosen }) => !chosen).length;
  if (open) say(`${counted(open, "conflict")} had no choice, and changed nothing.`);
  return !open;
}

function conflictRow(conflict) {
  const { entry, task, versions } = conflict;
  const describe = (span) => {
    const labels = span.tags?.toSorted() ?? [CATEGORIES[span.category], ...namesOf(span)];
    return `${clock(span.start, 2)}–${clock(span.end, 2)} ${dotted(...labels)}`;
  };
  const described = versions.map(({ spans }) => bare(task, spans).map(describe));
  const column = (version, n) => {
    const isAgreed = (text) => described.every((texts) => texts.includes(text));
    const rows = described[n].map((text) => el(isAgreed(text) ? "span" : "mark", {}, text));
    const choice = el("input", {
      type: "radio",
      name: corrections.keyOf(entry, task),
      checked: version === conflict.chosen,
      onchange: () => (conflict.chosen = version),
    });
    const title = el("b.row", {}, choice, version.sources.join(", "));
    return el("label.version", {}, title, rows.length ? rows : el("mark", {}, "No ads"));
  };
  const href = linkTo({ video: entry.id }, {});
  const video = el("a.link", { href, target: "_blank" }, entry.id);
  const legend = el("legend", {}, `${TASK_NAMES[task]} of `, video);
  return el("fieldset.conflict", {}, legend, versions.map(column));
}
