// What the lists of ads and of scenes share: a row, its times, and the state of the review.
"use strict";

/** The page marks the row that the playhead is in. */
function timedRow(selector, span, attributes, ...content) {
  return el(selector, { "data-start": span.start, "data-end": span.end, ...attributes }, content);
}

function thumbnailButton(name, picture, onclick, number) {
  return el(
    "button.thumbnail",
    { type: "button", ...named(`Go to ${name}`), onclick },
    picture && el("img", { src: picture.src, alt: "" }),
    number && el("span.flag", {}, number),
  );
}

/** `name` is such as "scene 2". */
function spanRow(look, name, span, picture, seek, ...content) {
  const thumbnail = thumbnailButton(name, picture, () => seek(span.start), name.split(" ")[1]);
  const problem = el("p.problem", { role: "alert" });
  return timedRow(`li.${look}`, span, keyed(name), thumbnail, content, problem);
}

/** Read-only without `move`. `limitsOf` is asked when a time is typed. */
function timeField(label, time, limitsOf, move) {
  const value = clock(time, 2);
  const commit = (text) => {
    const [seconds, [low, high]] = [secondsOf(text), limitsOf()];
    if (seconds === null) return "Give seconds, such as 75.5, or a time, such as 1:15.5.";
    // The limits are shown to a hundredth, and may be typed as shown.
    if (seconds < low - 0.0051 || seconds > high + 0.0051)
      return `${label} can be from ${clock(low, 2)} to ${clock(high, 2)}.`;
    move(seconds);
  };
  const style = { width: `${value.length + 0.5}ch` };
  return field("time", label, value, commit, { style, readonly: !move });
}

/** The model's score holds only for the times that the model gave. */
function scoreOf(video, task, span) {
  const own = video[task].find(({ start, end }) => start === span.start && end === span.end);
  if (!own) return el("span.score", {}, "edited");
  const isModels = !video.entry.reviewed.includes(task);
  return isModels && el("span.score", { title: "The model's score" }, own.score.toFixed(2));
}

function reviewControls(review, task) {
  const { video } = review;
  const what = TASK_NAMES[task].toLowerCase();
  if (!isReviewed(video.entry, task))
    return button("Mark as right", () => review.confirm(task), named(`Mark as right: ${what}`));
  const isInTables = video.entry.reviewed.includes(task);
  if (isInTables && signature(task, review.spans(task)) === signature(task, video[task]))
    return el("span.chip.reviewed", {}, "✓ Reviewed, and in the tables");
  const answer = isInTables ? "the review that is in the tables" : "the model's answer";
  const reset = async () => {
    const warning = el("p", {}, `This video goes back to ${answer}. Undo brings yours back.`);
    if (await ask(`Discard your review of the ${what}?`, warning, { yes: "Reset" }))
      review.set(task);
  };
  return el(
    "span.row",
    {},
    el("span.chip.reviewed", {}, isInTables ? "✓ Differs from the tables' review" : "✓ Reviewed"),
    quietButton("Reset", `Reset ${what} to ${answer}`, reset),
  );
}

function suggestions(id, values) {
  const options = [...values].sort().map((value) => el("option", { value }));
  return el("datalist", { id }, options);
}
