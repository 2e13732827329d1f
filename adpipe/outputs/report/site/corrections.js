// Corrections. Local storage keeps one item for each video and task, under the video's id and
// content, so every report of that video shows them, and tabs write only what they change.
"use strict";

const TASKS = ["sponsors", "scenes"];
const TASK_NAMES = { sponsors: "Ads", scenes: "Scenes" };
const STORAGE_KEY = /^adpipe-review:(sponsors|scenes):(\w*):(.*)$/s;

/** A task's spans with only what a person decides, in one form, so that they can be compared. */
function bare(task, spans) {
  return spans?.map(({ start, end, tags, category, brand, code, url }) =>
    task === "scenes"
      ? { start, end, tags }
      : { start, end, category, brand: nameIn(brand), code: nameIn(code), url: addressIn(url) },
  );
}

/** As `adpipe label` reads them, so that a review is the same once it is in the tables. */
const nameIn = (text) => spaced(text ?? "").replace(NO_VALUE, "");
const addressIn = (text) => nameIn(text).replace(/^\w+:\/\//, "");

function signature(task, spans) {
  const ordered = bare(task, spans)?.map((span) => ({ ...span, tags: span.tags?.toSorted() }));
  return JSON.stringify(ordered);
}

const corrections = {
  /** By task and video id. */
  saved: { sponsors: new Map(), scenes: new Map() },
  /** Storage key -> its text as this tab last saw it. */
  seen: new Map(),
  areKept: true,

  keyOf: (entry, task) => `adpipe-review:${task}:${entry.content_hash}:${entry.id}`,

  of(entry, task) {
    return this.saved[task].get(entry.id);
  },

  start() {
    catalog.entries.forEach(relabel);
    const readAll = () => {
      const keys = this.withStorage(() => Object.keys(localStorage)) ?? [];
      for (const key of new Set([...keys, ...this.seen.keys()])) this.read(key);
    };
    readAll();
    addEventListener("storage", ({ key }) => (key === null ? readAll() : this.read(key)));
    addEventListener("pageshow", ({ persisted }) => persisted && readAll());
  },

  /** Takes in what storage has under a key. Returns whether that was news to this tab. */
  read(key) {
    const [, task, hash, id] = key.match(STORAGE_KEY) ?? [];
    const entry = catalog.byId.get(id);
    if (!entry || entry.content_hash !== hash) return false;
    return this.withStorage(() => {
      const text = localStorage.getItem(key);
      if (text === (this.seen.get(key) ?? null)) return false;
      this.seen.set(key, text);
      this.hold(entry, task, JSON.parse(text));
      return true;
    });
  },

  /** Without `spans`, the tables' answer holds again. Returns false if another tab was first. */
  save(entry, task, spans) {
    const key = this.keyOf(entry, task);
    if (this.read(key)) {
      say("Another tab has just corrected this video, so your change was not made.");
      return false;
    }
    this.hold(entry, task, bare(task, spans));
    this.withStorage(() => {
      if (spans) localStorage.setItem(key, JSON.stringify(this.of(entry, task)));
      else localStorage.removeItem(key);
      this.seen.set(key, localStorage.getItem(key));
    });
    return true;
  },

  hold(entry, task, spans) {
    if (spans) this.saved[task].set(entry.id, spans);
    else this.saved[task].delete(entry.id);
    relabel(entry);
    this.announce();
  },

  /** The window gets one event, "corrected", for any number of changes in a row. */
  announce() {
    if (this.isAnnouncing) return;
    this.isAnnouncing = true;
    afterGesture(() => {
      this.isAnnouncing = false;
      keepingFocus(() => dispatchEvent(new Event("corrected")));
    });
  },

  withStorage(use) {
    try {
      return use();
    } catch {
      this.areKept = false;
      const advice = "Download your corrections before you leave the page.";
      showAlert(`This browser's storage is full or switched off. ${advice}`);
    }
  },
};

/** Sets `entry.now`: what the catalog's counts, filters and cards go by. */
function relabel(entry) {
  const scenes = corrections.of(entry, "scenes");
  const ads = corrections.of(entry, "sponsors") ?? entry.ads;
  const paid = ads.filter(isPaid);
  const longestFirst = scenes?.toSorted((a, b) => lengthOf(b) - lengthOf(a));
  entry.now = {
    sceneCount: scenes?.length ?? entry.scene_count,
    tags: scenes ? [...new Set(longestFirst.flatMap(({ tags }) => tags))] : entry.tags,
    ads,
    brands: [...new Set(paid.map(({ brand }) => brand).filter(Boolean))],
    airtime: sum(paid, lengthOf),
  };
}

const spansOf = (video, task) => corrections.of(video.entry, task) ?? video[task];

/** In this browser, or already in the tables. */
const isReviewed = (entry, task) =>
  corrections.saved[task].has(entry.id) || entry.reviewed.includes(task);

const hasTask = (entry, task) =>
  task === "scenes"
    ? entry.scene_count > 0
    : entry.length_s > 0 && (entry.sponsor_status ?? "not_run") !== "not_run";

const awaitsReview = (entry, task) => hasTask(entry, task) && !isReviewed(entry, task);

const histories = new Map(); // by video id, so that a change can be undone after leaving its page

/** Changes one video's spans, and keeps the way back. */
class Review {
  constructor(video) {
    this.video = video;
    this.history = histories.get(video.id) ?? [];
    histories.set(video.id, this.history);
  }

  spans(task) {
    return spansOf(this.video, task);
  }

  /** Applies a function of edits.js. Returns whether that changed anything. */
  edit(task, change, ...details) {
    const changed = change(this.spans(task), ...details);
    corrections.announce(); // even with no change, so that a field or a handle goes back
    return changed !== this.spans(task) && this.set(task, changed);
  }

  set(task, spans) {
    const before = corrections.of(this.video.entry, task);
    const isSaved = corrections.save(this.video.entry, task, spans);
    if (isSaved) this.history.push({ task, before, after: signature(task, spans) });
    return isSaved;
  }

  confirm(task) {
    return isReviewed(this.video.entry, task) || this.set(task, this.spans(task));
  }

  undo() {
    if (!this.history.length) return;
    const { task, before, after } = this.history.pop();
    if (signature(task, corrections.of(this.video.entry, task)) === after)
      return corrections.save(this.video.entry, task, before);
    this.history.length = 0;
    say("Another tab or an import has changed this video since, so that cannot be undone.");
    corrections.announce();
  }
}
