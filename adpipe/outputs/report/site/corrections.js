// Corrections, kept in the browser's local storage under the tables, the video and its content.
"use strict";

const TASKS = ["scenes", "sponsors"];

const corrections = {
  /** Video id -> {scenes, sponsors}. A task that is present has been reviewed. */
  saved: new Map(),

  keyOf: (entry) => `adpipe:${catalog.tables_key}:${entry.version}:${entry.id}`,

  has(entry) {
    return this.saved.has(entry.id);
  },

  of(entry) {
    return this.saved.get(entry.id) ?? {};
  },

  load() {
    try {
      const keys = new Set(Object.keys(localStorage));
      const found = keys.size ? catalog.entries.filter((entry) => keys.has(this.keyOf(entry))) : [];
      this.saved = new Map(
        found.map((entry) => [entry.id, JSON.parse(localStorage[this.keyOf(entry)])]),
      );
    } catch {
      this.warn();
    }
    showDownloads();
  },

  save(entry, correction) {
    const isEmpty = !TASKS.some((task) => correction[task]);
    if (isEmpty) this.saved.delete(entry.id);
    else this.saved.set(entry.id, correction);
    try {
      if (isEmpty) localStorage.removeItem(this.keyOf(entry));
      else localStorage.setItem(this.keyOf(entry), JSON.stringify(correction));
    } catch {
      this.warn();
    }
    showDownloads();
  },

  warn() {
    showAlert(
      "This browser's storage is full or switched off. Download your corrections before you leave the page.",
    );
  },
};

/** One video's spans as they now stand, and the way back. */
class Review {
  constructor(video, onChange) {
    this.video = video;
    this.onChange = onChange;
    this.history = [];
  }

  spans(task) {
    return corrections.of(this.video)[task] ?? this.video[task];
  }

  isReviewed(task) {
    return Boolean(corrections.of(this.video)[task]);
  }

  /** Applies a function of edits.js. */
  edit(task, change, ...details) {
    const changed = change(this.spans(task), ...details);
    if (changed === this.spans(task)) this.onChange();
    else this.set(task, changed);
  }

  /** Without `spans`, the model's answer holds again. */
  set(task, spans) {
    this.history.push(corrections.of(this.video));
    corrections.save(this.video, { ...corrections.of(this.video), [task]: spans });
    this.onChange();
  }

  undo() {
    if (this.history.length) corrections.save(this.video, this.history.pop());
    this.onChange();
  }
}
