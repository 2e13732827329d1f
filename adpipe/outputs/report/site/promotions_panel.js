// The list of a video's ads: whose each is and how that is known, with every part correctable.
"use strict";

const FORMS = { read: "Read by the host", mention: "Mention", commercial: "Commercial" };
const UNCHECKED = {
  no_text: "There are no words to go on, so it was not checked for ads.",
  unsupported_language: "The model does not know this language, so it was not checked for ads.",
  not_run: "The sponsors task was not run on this video.",
};

const adName = (ad) => ad.brand || CATEGORIES[ad.category];

function adsPanel(review, seek, goToClip) {
  const { truth, entry } = review.video;
  const rows = review.spans("sponsors").map((_, index) => adRow(review, index, seek, goToClip));
  const none = isChecked(entry) ? "No ads." : UNCHECKED[entry.sponsor_status ?? "not_run"];
  const inTruth = truth.sponsors && (truth.sponsors.map(range).join(", ") || "no sponsor");
  const iou = entry.iou !== null && `IoU ${entry.iou.toFixed(2)}`;
  return panel(
    "Ads",
    reviewControls(review, "sponsors"),
    rows.length ? el("ol.spans", { id: "promotions" }, rows) : el("p.note", {}, none),
    inTruth && el("p.truth-note", {}, el("b", {}, "Truth "), dotted(inTruth, iou)),
  );
}

function adRow(review, index, seek, goToClip) {
  const { video } = review;
  const [ad, name] = [review.spans("sponsors")[index], `ad ${index + 1}`];
  const edit = (change, ...details) => review.edit("sponsors", change, index, ...details);
  const text = (key, label, attributes) => {
    const commit = (typed) => void edit(changeSpan, { [key]: typed });
    return field(key, `${label} of ${name}`, ad[key], commit, attributes);
  };
  const edge = (key, label) =>
    timeField(
      `${label} of ${name}`,
      ad[key],
      () => edgeLimits(review.spans("sponsors"), index, key, video.length_s),
      (time) => edit(moveAdEdge, key, time, video.length_s),
    );
  const brand = text("brand", "Brand", { list: "brands", placeholder: "Brand" });
  const category = el(
    "select",
    {
      ...named(`Category of ${name}`),
      onchange: ({ target }) => edit(changeSpan, { category: target.value }),
    },
    Object.entries(CATEGORIES).map(([value, label]) =>
      el("option", { value, selected: value === ad.category }, label),
    ),
  );
  return spanRow(
    `promotion.${ad.category}`,
    name,
    ad,
    video.thumbnails.findLast((shot) => overlap(shot, ad) > 0.75), // its card, not the black after
    seek,
    el("div.row.who", {}, brand, category),
    el(
      "div.row.times",
      {},
      edge("start", "Start"),
      "–",
      edge("end", "End"),
      scoreOf(video, "sponsors", ad),
      quietButton("Remove", `Remove ${name}`, () => edit(dropSpan)),
    ),
    el(
      "div.offer",
      {},
      el("label", {}, "Code", text("code", "Code")),
      el("label", {}, "Address", text("url", "Address")),
    ),
    evidenceOf(video, ad, goToClip),
  );
}

/** What the model found at that place, and what is said and shown there. */
function evidenceOf(video, ad, goToClip) {
  const found = mostOverlapping(video.sponsors, ad);
  const isMostlyInside = (span) => overlap(span, ad) > Math.min(lengthOf(span), lengthOf(ad)) / 2;
  const within = (spans) => spans.filter(isMostlyInside).map(({ text }) => text);
  const isUnmoved = found?.start === ad.start && found.end === ad.end;
  const said = (isUnmoved && found.text) || within(video.transcript).join(" ");
  const shown = dotted(...new Set(within(video.screen)));
  const onScreen = shown && el("p.note", {}, "On screen: ", withNamesMarked(shown, ad));
  const facts = dotted(
    isWhole(ad, video.length_s) && "The whole video",
    FORMS[found?.form],
    found?.brand === ad.brand && found.industry,
    found?.evidence?.length && `evidence: ${found.evidence.join(", ")}`,
  );
  const repeat = video.repeats.find(isMostlyInside);
  const airings = repeat && button("Other airings", () => goToClip(repeat.clip), {}, "link");
  return el(
    "div.evidence",
    {},
    el("p.row.wrap", {}, note(facts), airings),
    (said || shown) && el("blockquote", {}, withNamesMarked(said, ad), onScreen),
  );
}

/** So that the brand, code and address can be checked at a glance. */
function withNamesMarked(text, ad) {
  const terms = namesOf(ad).map((name) => ({ words: wordsOf(name) }));
  const [worded, whole] = [terms.filter(({ words }) => words.length), text.normalize("NFKC")];
  return marked(whole, placesOf(worded, whole));
}
