// A video's card in the catalog. It shows at once; its picture follows when the details load.
"use strict";

const TAGS_ON_A_CARD = 4;

function card(entry, terms) {
  const poster = el("div.poster");
  const about = el("div.about", {}, entry.tags.slice(0, TAGS_ON_A_CARD).map(chip));
  const link = el(
    "a.card",
    { href: linkTo({ video: entry.id }) },
    poster,
    el("div.body", {}, el("h3", { title: entry.id }, entry.id), about, cardFoot(entry)),
  );
  loadVideo(entry).then((video) => {
    fill(poster, posterOf(video));
    const match = spokenMatch(video, terms);
    if (match) link.href += `&t=${match.time}`;
    const words = match?.words ?? video.error ?? (!entry.tags.length && video.sponsors[0]?.text);
    if (words) fill(about, el("p.words", {}, words));
  });
  return link;
}

function posterOf(video) {
  const picture = spanAt(video.thumbnails, video.length_s * 0.4);
  const kind =
    video.failure !== null ? "Failed" : !video.url ? "Captions" : video.size ? "Video" : "Audio";
  const marks = ["scenes", "sponsors"].map((task) =>
    (corrections.of(video)[task] ?? video[task]).map((span) =>
      el(`span.${task}`, { style: placed(span, video.length_s) }),
    ),
  );
  return [
    picture
      ? el("img", { src: picture.src, alt: "" })
      : el(`span.kind.${kind.toLowerCase()}`, {}, kind),
    video.sponsored_s && el("span.flag.sponsored", {}, video.brands[0] ?? "Sponsor"),
    corrections.has(video) && el("span.flag.reviewed", {}, "✓ Reviewed"),
    video.length_s && [
      el("span.flag.length", {}, clock(video.length_s)),
      el("div.strip", {}, marks),
    ],
  ];
}

function cardFoot(entry) {
  const facts = [
    entry.scenes && counted(entry.scenes, "scene"),
    entry.iou !== null && `IoU ${entry.iou.toFixed(2)}`,
  ];
  const certainty = entry.certainty !== null && [
    bar(entry.certainty),
    `${percent(entry.certainty)} sure`,
  ];
  return el(
    "div.foot",
    {},
    el("span", {}, facts.filter(Boolean).join(" · ")),
    el("span.row", {}, certainty),
  );
}
