// A video's page: the player, the timeline and the lists, kept in step.
"use strict";

const STEP_S = 1;
const SHORTCUTS = {
  Space: "play",
  "← →": "step",
  A: "add ad",
  "I O": "ad starts, ends here",
  S: "split",
  M: "merge",
  Z: "undo",
  "P N": "previous, next",
};

let skipsAds = false; // holds from one video to the next

class VideoPage {
  constructor(video, signal) {
    Object.assign(this, { video, signal, review: new Review(video) });
    this.queue = new Queue(this.review, signal);
    this.ready = this.queue.ready;
    this.element = el(
      "div.stack.page",
      keyed(`video ${video.id}`), // as its card is, so that the focus goes there and back
      this.heading(),
      video.error && el("p.notice.bad", {}, el("b", {}, "Failed: "), video.error),
      video.warning && el("p.notice", {}, el("b", {}, "Warning: "), video.warning),
      video.length_s && this.workspace(),
    );
  }

  /** Called once it is in the document, where its lists can scroll. */
  shown() {
    this.player?.seek(Number(currentView().t) || 0);
  }

  heading() {
    const { id, length_s: length, size, entry } = this.video;
    const facts = note();
    const draw = () =>
      fill(facts, dotted(length && clock(length), size?.join(" × "), sureness(entry)));
    draw();
    addEventListener("corrected", draw, { signal: this.signal });
    const back = el("a.button", { href: linkTo({ video: "", t: "" }) }, "← Videos");
    const title = el("div.title", {}, el("h1", {}, id), facts);
    return el("div.video-heading", {}, back, title, this.queue.element);
  }

  workspace() {
    const { video, review, signal } = this;
    this.seek = (time) => this.player.seek(time);
    this.timeline = new Timeline(review, this.seek, signal);
    const isSkipped = (ad) => skipsAds && isPaid(ad) && !isWhole(ad, video.length_s);
    this.player = new Player(video, {
      spansToSkip: () => review.spans("sponsors").filter(isSkipped),
      onTick: (time) => this.showTime(time),
      signal,
    });
    this.lists = el("div.lists");
    this.repeats = repeatsPanel(video, this.seek);
    const deck = [this.player.element, this.controls(), this.timeline.element, this.tools()];
    const context = [
      transcriptPanel(video, this.seek),
      this.repeats.element,
      mentionsPanel(video, this.seek),
    ];
    this.space = el(
      "div.workspace",
      {},
      el("div.panel.deck", {}, deck),
      this.lists,
      el("div.stack", {}, context),
      suggestions("brands", new Set(catalog.entries.flatMap(({ now }) => now.brands))),
    );
    this.draw();
    addEventListener("corrected", () => this.draw(), { signal });
    return this.space;
  }

  controls() {
    const onclick = () => this.player.toggle();
    this.playButton = el("button.play", { type: "button", "data-repeats": true, onclick });
    this.readout = el("span.readout");
    const onchange = (event) => (skipsAds = event.target.checked);
    const oninput = (event) => {
      this.timeline.zoom(2 ** event.target.value);
      this.player.tick();
    };
    const deepest = Math.max(2, Math.log2(this.video.length_s / 20));
    const zoom = { type: "range", min: 0, max: deepest, step: 0.25, value: 0, oninput };
    const skip = { type: "checkbox", role: "switch", checked: skipsAds, onchange };
    return el(
      "div.row.controls",
      {},
      this.playButton,
      this.readout,
      el("label.row.zoom", {}, "Zoom", el("input", zoom)),
      el("label.row", {}, el("input.switch", skip), "Skip ads"),
    );
  }

  tools() {
    const { review, player, timeline, video } = this;
    const here = () => timeline.snapped(player.time);
    const lastBegun = (task) => review.spans(task).findLastIndex((s) => s.start <= player.time);
    const split = () =>
      review.edit("scenes", splitSpan, here()) || say("Move the playhead inside a scene first.");
    const merge = () => review.edit("scenes", mergeWithNext, lastBegun("scenes"));
    const add = () =>
      review.edit("sponsors", addAd, here(), video.length_s) ||
      say("An ad already starts or ends here. Move the playhead to where the new one starts.");
    const moveEdge = (edge) => () => {
      const ads = review.spans("sponsors");
      const index = edge === "end" ? lastBegun("sponsors") : ads.findIndex((ad) => ad.end > here());
      if (index >= 0) review.edit("sponsors", moveAdEdge, index, edge, here(), video.length_s);
    };
    const step = (seconds) => () => player.seek(player.time + seconds);
    const undo = () => review.undo();
    onKeys(
      {
        " ": () => player.toggle(),
        ArrowLeft: step(-STEP_S),
        ArrowRight: step(STEP_S),
        a: add,
        i: moveEdge("start"),
        o: moveEdge("end"),
        s: split,
        m: merge,
        z: undo,
      },
      this.signal,
    );
    this.undoButton = button("Undo", undo, { "data-repeats": true });
    const shortcuts = this.queue.task ? { ...SHORTCUTS, R: "right, next" } : SHORTCUTS;
    const keys = Object.entries(shortcuts).map(([key, action]) =>
      el("span", {}, el("kbd", {}, key), action),
    );
    const buttons = [button("Add ad", add), video.scenes.length && button("Split scene", split)];
    return el(
      "div.tools",
      {},
      el("div.row.wrap", {}, buttons, this.undoButton),
      el("p.shortcuts", {}, keys),
    );
  }

  draw() {
    const { review, lists, seek } = this;
    this.timeline.draw();
    const isInLists = lists.matches(":hover, :focus-within");
    const scrolled = [...lists.querySelectorAll(".spans")].map((list) => [list.id, list.scrollTop]);
    const panels = [adsPanel(review, seek, this.repeats.goTo), scenesPanel(review, seek)];
    fill(lists, this.queue.task === "scenes" ? panels.reverse() : panels);
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo({ top });
    // A disabled button would drop the focus.
    this.undoButton.setAttribute("aria-disabled", !review.history.length);
    this.rows = [...this.space.querySelectorAll("[data-start]")].map((row) => ({
      row,
      start: Number(row.dataset.start),
      end: Number(row.dataset.end),
    }));
    for (const { row, start, end } of this.rows.filter(({ row }) => row.matches(".line")))
      row.dataset.category = spanAt(review.spans("sponsors"), (start + end) / 2)?.category ?? "";
    // A change that was made with a tool or a key is at the playhead, and is brought into view.
    this.markRows(this.player.time, !isInLists);
  }

  showTime(time) {
    this.timeline.showTime(time);
    fill(this.readout, el("b", {}, clock(time, 1)), ` / ${clock(this.video.length_s)}`);
    this.playButton.setAttribute("aria-label", this.player.isPlaying ? "Pause" : "Play");
    this.markRows(time, true);
  }

  markRows(time, scrolls) {
    if (!this.space.isConnected) return;
    const moment = time + 0.002; // a player rounds the time that it was sent to
    for (const { row, start, end } of this.rows) {
      const isNow = start <= moment && moment < end;
      if (isNow === row.classList.contains("now")) continue;
      row.classList.toggle("now", isNow);
      if (isNow && scrolls) reveal(row);
    }
  }
}

/** Scrolls the row's list, but never the page, and not while someone is using the list. */
function reveal(row) {
  const list = row.parentElement;
  if (list.matches(":hover, :focus-within")) return;
  if (row.matches(".line")) makeTabStop(row);
  const top = row.offsetTop - list.scrollTop;
  if (top < 0 || top + row.offsetHeight > list.clientHeight) list.scrollTop = row.offsetTop - 40;
}
