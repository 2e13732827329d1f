// Plays the file. Until it loads, or if it cannot, thumbnails and words stand in, on a clock.
"use strict";

const TICK_MS = 40;
const SEEK_TOLERANCE_S = 0.05; // a seek can land just short of where it was sent

class Player {
  /** `spansToSkip` is asked at every tick; `onTick` hears the time. */
  constructor(video, { spansToSkip, onTick, signal }) {
    Object.assign(this, {
      video,
      spansToSkip,
      onTick,
      media: null,
      clockTime: 0,
      clockStartedAt: null,
    });
    this.still = el("img", { alt: "", hidden: true });
    this.words = el("p.subtitle");
    this.note = el("p.stage-note");
    this.standIn = el("div.stand-in", { onclick: () => this.toggle() }, this.still, this.words);
    this.element = el("div.stage", {}, this.standIn, this.note);
    this.element.classList.toggle("no-picture", !video.size);
    if (video.url) this.load(signal);
    else fill(this.note, "Captions only");
    const ticker = setInterval(() => this.isPlaying && this.tick(), TICK_MS);
    signal.addEventListener("abort", () => clearInterval(ticker));
  }

  load(signal) {
    const media = el("video", { tabindex: 0, playsinline: true, preload: "auto", hidden: true });
    const on = (name, listener) => media.addEventListener(name, listener, { signal });
    // The browser's own controls, for volume and full screen, cover the picture only when wanted.
    for (const name of ["pointerenter", "focus"]) on(name, () => (media.controls = true));
    on("mouseleave", () => (media.controls = false));
    const shown = this.video.thumbnails.length ? "thumbnails stand" : "the transcript stands";
    const isServed = new URL(this.video.url, location).protocol.startsWith("http");
    on("loadedmetadata", () => {
      this.canSeek = media.seekable.length > 0 && media.seekable.end(0) > 0;
      const cause = isServed ? "Its server does not answer range requests" : "It has no index";
      const effect = `so this video plays only from its start. After a seek, ${shown} in.`;
      if (!this.canSeek) fill(this.note, `${cause}, ${effect}`);
      this.use(media);
    });
    on("error", () => {
      this.use(null);
      fill(
        this.note,
        `The browser cannot reach or play this file, so ${shown} in.`,
        this.video.url.startsWith("s3:") && " For a bucket, write the report with --base-url.",
        isServed && " Check that its server has it, and answers range requests.",
      );
    });
    for (const name of ["timeupdate", "play", "pause"]) on(name, () => this.tick());
    signal.addEventListener("abort", () => {
      media.removeAttribute("src");
      media.load(); // ends the download
    });
    media.src = this.video.url;
    this.note.before(media);
  }

  /** Hands over between the file and the clock, at the same moment of the video. */
  use(media) {
    const [time, wasPlaying] = [this.time, this.isPlaying];
    this.media?.pause();
    Object.assign(this, { media, clockStartedAt: null });
    const hasPicture = Boolean(media?.videoWidth); // a browser may play the sound alone
    this.element.querySelector("video").hidden = !hasPicture;
    this.standIn.hidden = hasPicture;
    this.seek(time);
    if (wasPlaying) this.toggle();
  }

  get isPlaying() {
    return this.media ? !this.media.paused : this.clockStartedAt !== null;
  }

  get time() {
    if (this.media) return this.media.currentTime;
    const elapsed = this.isPlaying ? (performance.now() - this.clockStartedAt) / 1000 : 0;
    return Math.min(this.clockTime + elapsed, this.video.length_s);
  }

  seek(time) {
    this.moveTo(time);
    this.tick();
  }

  toggle() {
    const [time, wasPlaying] = [this.time, this.isPlaying];
    if (this.media && wasPlaying) this.media.pause();
    else if (this.media)
      this.media.play().catch(() => this.tick()); // paused before it began
    else {
      this.clockTime = time < this.video.length_s ? time : 0;
      this.clockStartedAt = wasPlaying ? null : performance.now();
    }
    this.tick();
  }

  moveTo(time) {
    if (this.media && !this.canSeek && time > 0) this.use(null);
    this.clockTime = clamp(time, 0, this.video.length_s);
    if (this.media) this.media.currentTime = this.clockTime;
    else if (this.isPlaying) this.clockStartedAt = performance.now();
  }

  tick() {
    const sponsor = this.isPlaying && spanAt(this.spansToSkip(), this.time);
    if (sponsor && sponsor.end - this.time > SEEK_TOLERANCE_S) this.moveTo(sponsor.end);
    const time = this.time;
    if (time >= this.video.length_s) Object.assign(this, { clockTime: time, clockStartedAt: null });
    if (!this.standIn.hidden) this.drawStandIn(time);
    this.onTick(time);
  }

  drawStandIn(time) {
    const thumbnail = spanAt(this.video.thumbnails, time) ?? this.video.thumbnails.at(-1);
    if (thumbnail !== this.shown) Object.assign(this.still, { src: thumbnail.src, hidden: false });
    this.shown = thumbnail;
    this.words.textContent = spanAt(this.video.transcript, time)?.text ?? "";
  }
}
