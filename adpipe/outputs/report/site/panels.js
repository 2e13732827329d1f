// The lists beside the player, where scenes and sponsor spans are read and corrected.
"use strict";

function scenesPanel(review, seek) {
  const scenes = review.spans("scenes");
  const rows = scenes.map((_, index) => sceneRow(review, index, seek));
  return (
    scenes.length && panel("Scenes", reviewControls(review, "scenes"), el("ol.spans", {}, rows))
  );
}

function sceneRow(review, index, seek) {
  const [scenes, name] = [review.spans("scenes"), `scene ${index + 1}`];
  const scene = scenes[index];
  const edit = (change, ...details) => review.edit("scenes", change, index, ...details);
  const isLast = index === scenes.length - 1;
  const picture = mostOverlapping(review.video.thumbnails, scene);
  const truth = mostOverlapping(review.video.truth.scenes ?? [], scene);
  const adder = el("input.add-tag", {
    list: "vocabulary",
    placeholder: "+ tag",
    "aria-label": `Add a tag to ${name}`,
    "data-key": `tag ${name}`,
    onchange: (event) => edit(addTags, event.target.value),
  });
  const tags = scene.tags.map((tag) =>
    el(
      "span.chip",
      {},
      tag,
      removeButton(`${tag} from ${name}`, () => edit(dropTag, tag)),
    ),
  );
  return timedRow(
    "li.scene",
    scene,
    el(
      "button.thumbnail",
      { type: "button", "aria-label": `Go to ${name}`, onclick: () => seek(scene.start) },
      picture && el("img", { src: picture.src, alt: "" }),
      el("span.flag", {}, `${index + 1}`),
    ),
    el(
      "div.row.times",
      {},
      timeField(`Start of ${name}`, scene.start, index > 0 && ((time) => edit(moveBoundary, time))),
      "–",
      timeField(
        `End of ${name}`,
        scene.end,
        !isLast && ((time) => review.edit("scenes", moveBoundary, index + 1, time)),
      ),
      scoreOf(scene),
      !isLast && quietButton("Merge ↓", `Merge ${name} with the next`, () => edit(mergeWithNext)),
    ),
    el("div.tags", {}, tags, adder),
    truth && el("p.truth-note", {}, el("b", {}, `Truth ${range(truth)} `), truth.tags.join(" · ")),
  );
}

function sponsorsPanel(review, seek) {
  const { truth, sponsor_status: status, iou } = review.video;
  const rows = review.spans("sponsors").map((_, index) => sponsorRow(review, index, seek));
  const none = (!review.isReviewed("sponsors") && UNCHECKED[status ?? "not_run"]) || "No sponsor.";
  const inTruth = truth.sponsors && (truth.sponsors.map(range).join(", ") || "no sponsor");
  return panel(
    "Sponsors",
    reviewControls(review, "sponsors"),
    rows.length ? el("ol.spans", {}, rows) : el("p.note", {}, none),
    inTruth &&
      el(
        "p.truth-note",
        {},
        el("b", {}, "Truth "),
        inTruth,
        iou !== null && ` · IoU ${iou.toFixed(2)}`,
      ),
  );
}

function sponsorRow(review, index, seek) {
  const { transcript, length_s: length } = review.video;
  const [span, name] = [review.spans("sponsors")[index], `span ${index + 1}`];
  const edit = (change, ...details) => review.edit("sponsors", change, index, ...details);
  const words =
    span.text ??
    transcript
      .filter((line) => overlap(line, span) > 0)
      .map((line) => line.text)
      .join(" ");
  return timedRow(
    "li.sponsor",
    span,
    el(
      "div.row.times",
      {},
      el(
        "button.chip.sponsored",
        { type: "button", title: `Go to ${name}`, onclick: () => seek(span.start) },
        span.brand ?? "Sponsor",
      ),
      timeField(`Start of ${name}`, span.start, (time) =>
        edit(moveSponsorEdge, "start", time, length),
      ),
      "–",
      timeField(`End of ${name}`, span.end, (time) => edit(moveSponsorEdge, "end", time, length)),
      scoreOf(span),
      quietButton("Drop", `Drop ${name}`, () => edit(dropSponsor)),
    ),
    words && el("blockquote", {}, words),
  );
}

function transcriptPanel(video, seek) {
  const lines = video.transcript.map((line) => {
    const time = el("button.time", { type: "button", tabindex: -1 }, clock(line.start));
    const row = timedRow("li", line, time, el("span", {}, line.text));
    row.addEventListener("click", () => seek(line.start));
    return row;
  });
  return lines.length && panel("Transcript", null, el("ol.transcript", { tabindex: 0 }, lines));
}

/** The page marks the row that the playhead is in. */
function timedRow(selector, span, ...content) {
  return el(selector, { "data-start": span.start, "data-end": span.end }, content);
}

function reviewControls(review, task) {
  if (!review.isReviewed(task)) {
    const confirm = () => review.set(task, review.spans(task));
    return button("Mark as right", confirm, {
      "aria-label": `Mark as right: ${task}`,
      "data-key": `review ${task}`,
    });
  }
  const reset = quietButton("Reset", `Reset ${task} to the model's answer`, () => review.set(task));
  reset.dataset.key = `review ${task}`;
  return el("span.row", {}, el("span.chip.reviewed", {}, "✓ Reviewed"), reset);
}

function quietButton(text, label, onclick) {
  return el(
    "button.button.quiet",
    { type: "button", title: label, "aria-label": label, "data-key": label, onclick },
    text,
  );
}

function scoreOf(span) {
  return el(
    "span.score",
    { title: "The model's score" },
    span.score === undefined ? "edited" : span.score.toFixed(2),
  );
}

/** Read-only without `move`. */
function timeField(label, time, move) {
  const value = clock(time, 2);
  const onchange = () => {
    const seconds = secondsOf(field.value);
    field.setCustomValidity(
      seconds === null ? "Give seconds, such as 75.5, or a time, such as 1:15.5" : "",
    );
    if (field.reportValidity()) move(seconds);
  };
  const style = { width: `${value.length + 0.5}ch` };
  const field = el("input.time", {
    value,
    style,
    readonly: !move,
    "aria-label": label,
    "data-key": label,
    onchange,
  });
  return field;
}
