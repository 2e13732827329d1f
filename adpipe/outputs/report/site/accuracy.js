// The tables against a truth file: headline figures, precision by tag, and sponsor IoU.
"use strict";

const IOU_BINS = 10;
const FIGURE_NAMES = {
  score: "Score",
  avg_map: "Average mAP",
  boundary_f1: "Boundary F1",
  scene_f1: "Scene F1",
  mean_iou: "Mean IoU",
  median_iou: "Median IoU",
  span_f1: "Span F1",
};

function accuracyPanels() {
  const { scenes, sponsors } = catalog.accuracy;
  const panels = [scenes && sceneAccuracy(scenes), sponsors && sponsorAccuracy(sponsors)];
  return panels.some(Boolean) && el("div.accuracy", {}, panels);
}

function accuracyPanel(title, { videos, figures, warnings }, ...content) {
  const known = Object.entries(FIGURE_NAMES).filter(([key]) => figures[key] != null);
  const shown = known.map(([key, name]) =>
    el("div", {}, el("dt", {}, name), el("dd.figure", {}, figures[key].toFixed(2))),
  );
  return panel(
    title,
    el("span.note", {}, counted(videos, "video")),
    warnings.map((warning) => el("p.notice", {}, warning)),
    el("dl.figures", {}, shown),
    content,
  );
}

function sceneAccuracy(accuracy) {
  const row = ({ tag, precision, selected, in_truth: inTruth }) =>
    el(
      "div.tally",
      { title: `${tag}: selected for ${counted(selected, "scene")}; the truth has ${inTruth}` },
      el("span.name", {}, tag),
      bar(precision ?? 0),
      el("b.number", {}, selected ? percent(precision) : "–"),
      el("span.number", {}, `of ${count(selected)}`),
    );
  return accuracyPanel(
    "Scenes against the truth",
    accuracy,
    el("h3", {}, "Precision by tag"),
    growing(el("div.tallies"), accuracy.tags, row, BARS_SHOWN),
  );
}

function sponsorAccuracy(accuracy) {
  const bins = Array(IOU_BINS).fill(0);
  for (const iou of accuracy.ious) bins[Math.min(Math.floor(iou * IOU_BINS), IOU_BINS - 1)]++;
  const edge = (n) => (n / IOU_BINS).toFixed(1);
  const columns = bins.map((videos, n) => {
    const title = `IoU ${edge(n)} to ${edge(n + 1)}: ${counted(videos, "video")}`;
    const height = percent((0.85 * videos) / Math.max(...bins, 1), 1);
    return el(
      "li",
      { title, "aria-label": title },
      videos && count(videos),
      el("span", { style: { height } }),
    );
  });
  return accuracyPanel(
    "Sponsors against the truth",
    accuracy,
    el("h3", {}, "Videos by IoU of their top-scored span"),
    el("ol.histogram", {}, columns),
    el(
      "div.axis",
      {},
      [0, 0.2, 0.4, 0.6, 0.8, 1].map((iou) => el("span", {}, iou.toFixed(1))),
    ),
  );
}
