// A video's card in the catalog. It shows at once; its picture follows when the details load.
"use strict";

const TAGS_ON_A_CARD = 4;

function card(entry, view, terms) {
  const poster = el("div.poster");
  const about = el("div.about", {}, entry.now.tags.slice(0, TAGS_ON_A_CARD).map(chip));
  const link = el(
    "a.card",
    { href: linkTo({ video: entry.id }, view), "data-key": `video ${entry.id}` },
    poster,
    el("div.body", {}, el("h3", { title: entry.id }, entry.id), about, cardFoot(entry)),
  );
  loadVideo(entry).then((video) => {
    const { time, words } = openingOf(video, view, terms);
    link.href = linkTo({ video: entry.id, t: time }, view);
    fill(poster, posterOf(video, time, view));
    const ad = !entry.now.tags.length && entry.now.ads[0];
    const text = words ?? video.error ?? (ad && mostOverlapping(video.sponsors, ad)?.text);
    if (text) fill(about, el("p.words", {}, text));
  });
  return link;
}

function posterOf(video, time, view) {
  const { entry, length_s: length } = video;
  const picture = spanAt(video.thumbnails, time === undefined ? length * 0.4 : time + 0.5);
  const kind =
    entry.failure !== null ? "Failed" : !video.url ? "Captions" : video.size ? "Video" : "Audio";
  const marks = [...spansOf(video, "scenes"), ...spansOf(video, "sponsors")].map((span) =>
    el(`span.${span.category ?? "scenes"}`, { style: placed(span, length) }),
  );
  const { brands, airtime } = entry.now;
  const brand = view.brand ?? brands[0] ?? CATEGORIES.sponsor;
  const reviewed = TASKS.filter((task) => isReviewed(entry, task)).map((task) => TASK_NAMES[task]);
  return [
    picture
      ? el("img", { src: picture.src, alt: "" })
      : el(`span.kind.${kind.toLowerCase()}`, {}, kind),
    airtime && el("span.flag.paid", {}, brand, brands.length > 1 && ` +${brands.length - 1}`),
    reviewed.length && el("span.flag.reviewed", { title: "Reviewed" }, `✓ ${reviewed.join(", ")}`),
    length && [el("span.flag.length", {}, clock(length)), el("div.strip", {}, marks)],
  ];
}

/** The models' certainty of what is still to be reviewed. */
function sureness(entry) {
  const queue = queueOf(currentView());
  const open = (queue ? [queue] : TASKS).filter((task) => awaitsReview(entry, task));
  const certainty = open.length ? certaintyOf(entry, open.length === 1 && open[0]) : undefined;
  return certainty !== undefined && `${percent(certainty)} sure`;
}

function cardFoot(entry) {
  const { ads, sceneCount } = entry.now;
  const facts = dotted(
    ads.length && counted(ads.length, "ad"),
    sceneCount && counted(sceneCount, "scene"),
    entry.iou !== null && `IoU ${entry.iou.toFixed(2)}`,
  );
  return el("div.foot", {}, el("span", {}, facts), el("span", {}, sureness(entry)));
}
