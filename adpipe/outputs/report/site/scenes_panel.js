// The list of a video's scenes, where their times and tags are corrected.
"use strict";

const NOT_A_TAG = /^(n\/?a|none|null|nan|[^\p{L}\p{N}]*)$/iu; // a truth file reads these as empty

function scenesPanel(review, seek) {
  const rows = review.spans("scenes").map((_, index) => sceneRow(review, index, seek));
  return (
    rows.length &&
    panel(
      "Scenes",
      reviewControls(review, "scenes"),
      el("ol.spans", { id: "scenes" }, rows),
      suggestions("vocabulary", tagSpellings().values()),
    )
  );
}

function sceneRow(review, index, seek) {
  const [{ video }, scenes, name] = [review, review.spans("scenes"), `scene ${index + 1}`];
  const scene = scenes[index];
  const edit = (change, ...details) => review.edit("scenes", change, index, ...details);
  const boundary = (label, time, n) =>
    timeField(
      label,
      time,
      () => edgeLimits(review.spans("scenes"), n, "start"),
      scenes[n - 1] && scenes[n] && ((to) => review.edit("scenes", moveBoundary, n, to)),
    );
  const tagChip = (tag) => {
    const remove = removeButton(`${tag} from ${name}`, () => edit(dropTag, tag));
    return el("span.chip", {}, tag, remove);
  };
  const adder = tagField(`Add a tag to ${name}`, (tags) => edit(addTags, tags));
  const truth = mostOverlapping(video.truth.scenes ?? [], scene);
  return spanRow(
    "scene",
    name,
    scene,
    mostOverlapping(video.thumbnails, scene),
    seek,
    el(
      "div.row.times",
      {},
      boundary(`Start of ${name}`, scene.start, index),
      "–",
      boundary(`End of ${name}`, scene.end, index + 1),
      scoreOf(video, "scenes", scene),
      scenes[index + 1] &&
        quietButton("Merge ↓", `Merge ${name} with the next`, () => edit(mergeWithNext)),
    ),
    el("div.tags", {}, scene.tags.map(tagChip), adder),
    truth && el("p.truth-note", {}, el("b", {}, `Truth ${range(truth)} `), dotted(...truth.tags)),
  );
}

/** Takes the known tags at once. Any other text is most likely a slip, so it must be confirmed. */
function tagField(label, add) {
  const commit = (text) => {
    const tags = typedTags(text);
    const unknown = tags.filter((tag) => !tagSpellings().has(tagKey(tag)));
    if (!unknown.length) return void add(tags);
    const choice = (text, chosen) =>
      quietButton(text, text, () => {
        input.value = "";
        add(chosen);
      });
    const isAlike = ([key]) => unknown.some((tag) => key.includes(tagKey(tag).slice(0, 4)));
    const alike = [...tagSpellings()].filter(isAlike).slice(0, 3);
    const isNew = !unknown.some((tag) => NOT_A_TAG.test(tag));
    return [
      `These tables have no tag ${unknown.map((tag) => `“${tag}”`).join(" or ")}. `,
      tags.length === 1 && alike.map(([, tag]) => choice(`Use “${tag}”`, [tag])),
      isNew && choice(`Add as ${unknown.length > 1 ? "new tags" : "a new tag"}`, tags),
    ];
  };
  const input = field("add-tag", label, "", commit, { list: "vocabulary", placeholder: "+ tag" });
  return input;
}
