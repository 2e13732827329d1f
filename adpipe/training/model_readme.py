"""The README.md of a model folder: its card, for people."""

from adpipe.store.models import CARD_NAME, ModelCard
from adpipe.training.figures import metric_lines, plain

README_NAME = "README.md"


def readme(card: ModelCard) -> str:
    source = card.provenance
    data = [
        f"- Catalog: {plain(source['catalog'])}. Truth: {plain(source['truth'])}.",
        f"- Videos: {source['train_videos']} for training and {source['validation_videos']} for "
        "validation.",
        f"- Features: {', '.join(card.features)}.",
    ]
    if card.tags:
        data.append(f"- Tags: {plain(', '.join(card.tags))}.")
    if source["initial_model"]:
        data.append(f"- It started from the model {source['initial_model']}.")
    if source["note"]:
        data.append(f"- {plain(source['note'])}")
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
