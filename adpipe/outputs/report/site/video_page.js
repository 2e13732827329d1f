// A video's page: the player, the timeline and the lists, kept in step.
"use strict";

const NEW_SPAN_S = 10;
const STEP_S = 1;
const SHORTCUTS = {
  Space: "play",
  "← →": "step",
  S: "split",
  M: "merge",
  A: "add span",
  Z: "undo",
  "P N": "previous, next",
};

let skipsSponsors = false; // holds from one video to the next

class VideoPage {
  constructor(video, signal) {
    Object.assign(this, { video, signal });
    this.neighbours = el("nav.row", { "aria-label": "Videos" });
    this.element = el(
      "div.stack",
      {},
      this.heading(),
      video.error && el("p.notice.bad", {}, el("b", {}, "Failed: "), video.error),
      video.warning && el("p.notice", {}, el("b", {}, "Warning: "), video.warning),
      video.length_s && this.workspace(),
    );
    this.showNeighbours();
  }

  heading() {
    const { id, length_s: length, size, certainty } = this.video;
    const facts = [
      length && clock(length),
      size?.join(" × "),
      certainty !== null && `${percent(certainty)} sure`,
    ];
    const back = el("a.button", { href: linkTo({ video: "", t: "" }) }, "← Catalog");
    const title = el(
      "div.title",
      {},
      el("h1", {}, id),
      el("span.note", {}, facts.filter(Boolean).join(" · ")),
    );
    return el("div.video-heading", {}, back, title, this.neighbours);
  }

  /** The order is that of the catalog's results. */
  async showNeighbours() {
    let entries;
    for await ({ entries } of entriesOf(currentView())) if (this.signal.aborted) return;
    const place = entries.findIndex(({ id }) => id === this.video.id);
    const link = (label, entry) =>
      el("a.button", { href: entry && linkTo({ video: entry.id, t: "" }) }, label);
    const [previous, next] = [
      link("Previous", entries[place - 1]),
      link("Next", entries[place + 1]),
    ];
    const position =
      place >= 0 && el("span.note", {}, `${count(place + 1)} of ${count(entries.length)}`);
    fill(this.neighbours, position, previous, next);
    onKeys({ p: () => previous.click(), n: () => next.click() }, this.signal);
  }

  workspace() {
    const { video, signal } = this;
    this.seek = (time) => this.player.seek(time);
    this.review = new Review(video, () => afterGesture(() => keepingFocus(() => this.draw())));
    this.timeline = new Timeline(this.review, this.seek, signal);
    this.player = new Player(video, {
      spansToSkip: () => (skipsSponsors ? this.review.spans("sponsors") : []),
      onTick: (time) => this.showTime(time),
      signal,
    });
    this.lists = el("div.stack.lists");
    this.space = el(
      "div.workspace",
      {},
      el(
        "div.panel.deck",
        {},
        this.player.element,
        this.controls(),
        this.timeline.element,
        this.tools(),
      ),
      this.lists,
      transcriptPanel(video, this.seek),
      el(
        "datalist",
        { id: "vocabulary" },
        catalog.vocabulary.map((value) => el("option", { value })),
      ),
    );
    this.draw();
    const time = Number(currentView().t) || 0;
    queueMicrotask(() => this.seek(time)); // once the lists are in the page, and can scroll
    return this.space;
  }

  controls() {
    this.playButton = el("button.play", { type: "button", onclick: () => this.player.toggle() });
    this.readout = el("span.readout");
    const onchange = (event) => (skipsSponsors = event.target.checked);
    const oninput = (event) => {
      this.timeline.zoom(2 ** event.target.value);
      this.player.tick();
    };
    const deepest = Math.max(2, Math.log2(this.video.length_s / 20));
    return el(
      "div.row.controls",
      {},
      this.playButton,
      this.readout,
      el(
        "label.row.zoom",
        {},
        "Zoom",
        el("input", { type: "range", min: 0, max: deepest, step: 0.25, value: 0, oninput }),
      ),
      el(
        "label.row",
        {},
        el("input.switch", { type: "checkbox", role: "switch", checked: skipsSponsors, onchange }),
        "Skip sponsors",
      ),
    );
  }

  tools() {
    const { review, player, timeline, video } = this;
    const split = () => review.edit("scenes", splitScene, timeline.snapped(player.time));
    const merge = () =>
      review.edit(
        "scenes",
        mergeWithNext,
        review.spans("scenes").findLastIndex(({ start }) => start <= player.time),
      );
    const add = () => {
      const start = Math.max(0, Math.min(player.time, video.length_s - 1));
      review.edit("sponsors", addSponsor, {
        start,
        end: Math.min(start + NEW_SPAN_S, video.length_s),
      });
    };
    const step = (seconds) => () => player.seek(player.time + seconds);
    const undo = () => review.undo();
    onKeys(
      {
        " ": () => player.toggle(),
        ArrowLeft: step(-STEP_S),
        ArrowRight: step(STEP_S),
        s: split,
        m: merge,
        a: add,
        z: undo,
      },
      this.signal,
    );
    this.undoButton = button("Undo", undo);
    const keys = Object.entries(SHORTCUTS).map(([key, action]) =>
      el("span", {}, el("kbd", {}, key), action),
    );
    return el(
      "div.tools",
      {},
      el(
        "div.row",
        {},
        video.scenes.length && button("Split scene", split),
        button("Add sponsor span", add),
        this.undoButton,
      ),
      el("p.shortcuts", {}, keys),
    );
  }

  draw() {
    this.timeline.draw();
    fill(this.lists, sponsorsPanel(this.review, this.seek), scenesPanel(this.review, this.seek));
    this.undoButton.disabled = !this.review.history.length;
    const rows = [...this.space.querySelectorAll("[data-start]")];
    this.rows = rows.map((row) => ({
      row,
      start: Number(row.dataset.start),
      end: Number(row.dataset.end),
    }));
    for (const line of this.rows.filter(({ row }) => row.matches(".transcript li"))) {
      const middle = (line.start + line.end) / 2;
      line.row.classList.toggle(
        "sponsored",
        Boolean(spanAt(this.review.spans("sponsors"), middle)),
      );
    }
    this.showTime(this.player.time, { scrolls: false });
  }

  showTime(time, { scrolls = true } = {}) {
    this.timeline.showTime(time, scrolls);
    fill(this.readout, el("b", {}, clock(time, 1)), ` / ${clock(this.video.length_s)}`);
    this.playButton.setAttribute("aria-label", this.player.isPlaying ? "Pause" : "Play");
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
  const list = row.closest(".transcript, .lists");
  if (list.matches(":hover, :focus-within")) return;
  const top = row.offsetTop - list.scrollTop;
  if (top < 0 || top + row.offsetHeight > list.clientHeight) list.scrollTop = row.offsetTop - 60;
}
