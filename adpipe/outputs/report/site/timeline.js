// The timeline: a lane for each task and its truth. Click to seek; drag an edge to move it.
"use strict";

const SNAP_PIXELS = 6;
const RULER_STEPS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const RULER_PIXELS = 72;

class Timeline {
  constructor(review, seek, signal) {
    Object.assign(this, { review, seek, video: review.video, length: review.video.length_s });
    this.ruler = el("div.ruler");
    this.lanes = el("div");
    this.playhead = el("div.playhead");
    this.track = el(
      "div.track",
      { onclick: (event) => seek(this.timeAt(event)) },
      this.ruler,
      this.lanes,
      this.playhead,
    );
    this.labels = el("div.lane-labels");
    this.viewport = el("div.viewport", {}, this.track);
    this.element = el(
      "div.timeline",
      { role: "group", "aria-label": "Timeline", ...keyed("timeline") },
      this.labels,
      this.viewport,
    );
    const observer = new ResizeObserver(() => this.drawRuler());
    observer.observe(this.track);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  draw() {
    const { review, video } = this;
    const [scenes, ads] = [review.spans("scenes"), review.spans("sponsors")];
    const lanes = [
      scenes.length && [
        "Scenes",
        "scenes",
        scenes.map((scene) => this.sceneBlock(scene)),
        this.boundaryHandles(scenes),
      ],
      video.truth.scenes && ["Truth", "truth", this.truthBlocks(video.truth.scenes)],
      ["Ads", "sponsors", ads.map((ad) => this.adBlock(ad)), this.edgeHandles(ads)],
      video.truth.sponsors && ["Truth", "truth", this.truthBlocks(video.truth.sponsors)],
      video.repeats.length && [
        "Repeats",
        "repeats",
        video.repeats.map((span) => this.block(span, "Airs again")),
      ],
    ].filter(Boolean);
    fill(
      this.labels,
      lanes.map(([label, kind]) => el(`span.${kind}`, {}, label)),
    );
    fill(
      this.lanes,
      lanes.map(([, kind, ...content]) => el(`div.lane.${kind}`, {}, content)),
    );
  }

  showTime(time) {
    this.playhead.style.left = percent(time / this.length, 4);
    const offset = this.playhead.offsetLeft - this.viewport.scrollLeft;
    if (offset < 0 || offset > this.viewport.clientWidth)
      this.viewport.scrollLeft += offset - this.viewport.clientWidth / 3;
  }

  zoom(factor) {
    this.track.style.width = percent(factor);
  }

  drawRuler() {
    const pixelsPerSecond = this.track.clientWidth / this.length;
    const step = RULER_STEPS_S.find((s) => s * pixelsPerSecond >= RULER_PIXELS) ?? this.length;
    const times = Array.from({ length: Math.ceil(this.length / step - 0.5) }, (_, n) => n * step);
    fill(
      this.ruler,
      times.map((time) =>
        el(
          "span",
          { style: { left: percent(time / this.length, 4) } },
          clock(time, step < 1 ? 1 : 0),
        ),
      ),
    );
  }

  block(span, label, ...content) {
    const attributes = { style: placed(span, this.length), title: `${range(span)}  ${label}` };
    return el("div.block", attributes, content, el("span.label", {}, label));
  }

  adBlock(ad) {
    const block = this.block(ad, adName(ad));
    block.classList.add(ad.category);
    return block;
  }

  sceneBlock(scene) {
    const shots = this.video.thumbnails.filter((shot) => overlap(shot, scene) > 0.01);
    const frames = shots.map((shot) =>
      el("span", {
        style: { flexGrow: overlap(shot, scene) * 100, backgroundImage: `url(${shot.src})` },
      }),
    );
    return this.block(scene, scene.tags.join(" · "), el("div.film", {}, frames));
  }

  truthBlocks(spans) {
    return spans.map((span) => this.block(span, span.tags.join(" · ") || range(span)));
  }

  boundaryHandles(scenes) {
    const move = (index) => (time) => this.review.edit("scenes", moveBoundary, index, time);
    return scenes.map(
      (scene, n) => n && this.handle(`Boundary before scene ${n + 1}`, scene.start, move(n)),
    );
  }

  edgeHandles(ads) {
    const move = (index, edge) => (time) =>
      this.review.edit("sponsors", moveAdEdge, index, edge, time, this.length);
    return ads.map((ad, n) =>
      ["start", "end"].map((edge) =>
        this.handle(`Edge at the ${edge} of ad ${n + 1}`, ad[edge], move(n, edge)),
      ),
    );
  }

  /** A slider: drag it, or use the arrow keys (a tenth of a second; with Shift, a second). */
  handle(label, time, move) {
    let grabbedAt = null;
    const place = (at) => (handle.style.left = percent(at / this.length, 4));
    const handle = el("div.handle", {
      role: "slider",
      tabindex: 0,
      ...named(label),
      "aria-valuemin": 0,
      "aria-valuemax": this.length,
      "aria-valuenow": time,
      "aria-valuetext": clock(time, 2),
      onpointerdown: (event) => {
        grabbedAt = event.clientX;
        handle.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) =>
        handle.hasPointerCapture(event.pointerId) && place(this.snapped(this.timeAt(event))),
      onpointercancel: () => place(time),
      onpointerup: (event) =>
        Math.abs(event.clientX - grabbedAt) > 2
          ? move(this.snapped(this.timeAt(event)))
          : place(time),
      onkeydown: (event) => {
        const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!direction) return;
        event.preventDefault();
        time += direction * (event.shiftKey ? 1 : 0.1);
        move(time);
        this.seek(time);
      },
    });
    place(time);
    return handle;
  }

  timeAt(event) {
    const { left, width } = this.track.getBoundingClientRect();
    return clamp((event.clientX - left) / width, 0, 1) * this.length;
  }

  /** The nearest cut if it is within a few pixels and half a second, else the time itself. */
  snapped(time) {
    const reach = Math.min(0.5, (SNAP_PIXELS / this.track.clientWidth) * this.length);
    const near = this.video.cuts.filter((cut) => Math.abs(cut - time) <= reach);
    return near.sort((a, b) => Math.abs(a - time) - Math.abs(b - time))[0] ?? time;
  }
}
