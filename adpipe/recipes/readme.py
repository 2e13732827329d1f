"""A model folder's README.md, and its metrics as Markdown that also reads well in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from adpipe.store.models import CARD_NAME, ModelCard

README_NAME = "README.md"

_SIDES = {
    "cross_validation": "cross-validated",
    "test": "test",
    "validation": "validation",
}


def readme(card: ModelCard) -> str:
    source = card.provenance
    data = [
        f"- Catalog: {_escaped(source['catalog'])}. Truth: {_escaped(source['truth'])}.",
        f"- Videos: {source['train_videos']} for training and {source['validation_videos']} for "
        "validation.",
        f"- Features: {', '.join(card.features)}.",
    ]
    if card.tags:
        data.append(f"- Tags: {_escaped(', '.join(card.tags))}.")
    if source["initial_model"]:
        data.append(f"- It started from the model {source['initial_model']}.")
    if source["note"]:
        data.append(f"- {_escaped(source['note'])}")
    sections = [
        f"# A `{card.recipe}` model",
        f"It labels {card.task} with `adpipe label CATALOG --out TABLES --model THIS_FOLDER`. "
        f"`{CARD_NAME}` has its settings, thresholds and full metrics.",
        "## What it learned from",
        "\n".join(data),
        "## Command",
        "    " + " ".join(source["command"].splitlines()),
        "## Metrics",
        "\n".join(metric_lines(card.metrics)),
        "## Licence",
        card.licence or "None was stated. The terms of its training data apply.",
    ]
    return "\n\n".join(sections) + "\n"


def metric_lines(metrics: Mapping[str, Any]) -> list[str]:
    sides = {title: metrics[side] for side, title in _SIDES.items() if side in metrics}
    lines = _accuracy(sides) if sides else ["No videos were held out, so nothing was scored."]
    if folded := metrics.get("cross_validation"):
        lines.append(
            f"Cross-validated: the pooled predictions of {len(folded['folds'])} folds, ± the "
            "standard deviation over the folds."
        )
    if "validation" in metrics:
        lines.append("Validation figures run high: epochs and thresholds were chosen on them.")
    by_tag = (metrics.get("cross_validation") or metrics.get("test") or {}).get("by_tag")
    if by_tag:
        ranked = sorted(by_tag.items(), key=lambda item: -item[1]["average_precision"])
        rows = [[f"{s['average_precision']:.3f}", str(s["true_count"]), tag] for tag, s in ranked]
        lines += ["", *_table(["AP", "scenes", "tag"], rows)]
    if "videos_per_s" in metrics:
        lines += [
            "",
            f"Training took in {metrics['videos_per_s']:.1f} videos a second, and spent "
            f"{metrics['data_wait_share']:.0%} of its time waiting for data.",
        ]
    return lines


def _accuracy(sides: Mapping[str, Mapping[str, Any]]) -> list[str]:
    names = {n: None for side in sides.values() for n, v in side.items() if isinstance(v, float)}
    rows = [["videos", *(str(side["videos"]) for side in sides.values())]]
    rows += [[name, *(_figure(side, name) for side in sides.values())] for name in names]
    return [*_table(["", *sides], rows), ""]


def _figure(side: Mapping[str, Any], name: str) -> str:
    if side.get(name) is None:
        return "-"
    spread = side.get("spread", {}).get(name)
    return f"{side[name]:.3f}" + ("" if spread is None else f" ± {spread:.3f}")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[_escaped(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells]


def _escaped(text: str) -> str:
    """A tag or file name that stays text in Markdown, and on one line."""
    return "".join(f"\\{c}" if c in "\\|<[`*" else c if c.isprintable() else " " for c in text)
