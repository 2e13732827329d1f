// What a reviewer consults: the transcript, the brands said or seen, and other airings.
"use strict";

const AIRINGS_SHOWN = 6;
const CLIPS_SHOWN = 8;
const MENTIONS_SHOWN = 12;
const SOURCES = { speech: "said", screen: "on screen", logo: "logo" };

/** It is one stop for Tab, and the arrows move between its lines. */
function transcriptPanel(video, seek) {
  const lines = video.transcript.map((line, n) => {
    const attributes = { type: "button", tabindex: n ? -1 : 0, onclick: () => seek(line.start) };
    const time = el("span.time", {}, clock(line.start));
    return timedRow("button.line", line, attributes, time, el("span", {}, line.text));
  });
  const onkeydown = (event) => {
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };
    if (!steps[event.key]) return;
    event.preventDefault();
    lines[clamp(lines.indexOf(event.target) + steps[event.key], 0, lines.length - 1)].focus();
  };
  const onfocusin = ({ target }) => makeTabStop(target);
  const list = el("div.transcript", { onkeydown, onfocusin }, lines);
  return lines.length && panel("Transcript", null, list);
}

function makeTabStop(line) {
  line.parentElement.querySelector("[tabindex='0']").tabIndex = -1;
  line.tabIndex = 0;
}

function mentionsPanel(video, seek) {
  const moment = ({ start, source }) =>
    button(`${clock(start)} ${SOURCES[source] ?? source}`, () => seek(start), {}, "chip");
  const row = ([brand, mentions]) =>
    el(
      "li.mention",
      {},
      el("b", {}, brand),
      el("div.row.wrap", {}, growing(el("span.moments"), mentions, moment, MENTIONS_SHOWN)),
    );
  const brands = [...grouped(video.mentions, ({ text }) => text)];
  brands.sort(([, a], [, b]) => b.length - a.length);
  const aside = note("in an ad or not");
  return brands.length && panel("Brands said or seen", aside, growing(el("ol"), brands, row, 6));
}

function repeatsPanel(video, seek) {
  const clips = [...grouped(video.repeats, ({ clip }) => clip)];
  const row = ([clip, spans]) => clipRow(video, clip, spans[0], seek);
  const list = el("div", {}, growing(el("ol"), clips, row, CLIPS_SHOWN));
  const element = clips.length && panel("Other airings", note(counted(clips.length, "clip")), list);
  /** Moves the focus to a clip, which may be behind the button for more. */
  const goTo = (clip) => {
    const index = clips.findIndex(([id]) => id === clip);
    while (!list.firstChild.children[index]) list.lastChild.click();
    list.firstChild.children[index].focus();
  };
  return { element, goTo };
}

function clipRow(video, clip, span, seek) {
  const [title, others] = [el("div.row.wrap"), el("div")];
  const airing = ({ id, start, end }) =>
    el(
      "a.airing",
      { href: linkTo({ video: id, t: start }) },
      el("span.name", {}, id === video.id ? "This video" : id),
      el("span.number", {}, range({ start, end })),
    );
  loadAirings(clip).then((airings) => {
    const videos = counted(new Set(airings.map(({ id }) => id)).size, "video");
    const all = el("a.link", { href: linkTo({ clip }, {}) }, `in ${videos}`);
    fill(title, el("b", {}, range(span)), note(`airs ${counted(airings.length, "time")}`), all);
    const elsewhere = airings.filter(({ id, start }) => id !== video.id || start !== span.start);
    fill(others, growing(el("div"), elsewhere, airing, AIRINGS_SHOWN));
  });
  const thumbnail = thumbnailButton(
    `the clip at ${clock(span.start)}`,
    mostOverlapping(video.thumbnails, span),
    () => seek(span.start),
  );
  return el("li.clip", { tabindex: -1 }, thumbnail, title, others);
}
