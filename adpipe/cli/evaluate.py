"""adpipe evaluate."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from adpipe.cli.options import json_option
from adpipe.cli.text_tables import print_table

if TYPE_CHECKING:
    from adpipe.pipelines.evaluate import Evaluation


@click.command("evaluate")
@click.argument("task", type=click.Choice(["scenes", "sponsors"]))
@click.option("--truth", metavar="FILE", required=True, help="The right answers.")
@click.option(
    "--pred", metavar="TABLES|FILE", required=True, help="Tables, or a file of predictions."
)
@click.option("--tags", metavar="FILE", help="The tags to average over.  [default: the truth's]")
@click.option(
    "--min-votes", default=-1, show_default=True, help="Leave out SponsorBlock rows with fewer."
)
@json_option
def command(
    task: str, truth: str, pred: str, tags: str | None, min_votes: int, as_json: bool
) -> None:
    """Score scenes or sponsors against a truth file."""
    from adpipe.pipelines.evaluate import evaluate
    from adpipe.store.location import Location
    from adpipe.truth.vocabulary import read_vocabulary

    vocabulary = read_vocabulary(Location.of(tags)) if tags and task == "scenes" else None
    evaluation = evaluate(task, Location.of(truth), Location.of(pred), vocabulary, min_votes)
    for warning in evaluation.warnings():
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        click.echo(json.dumps(evaluation.as_json()))
    else:
        _print(evaluation)


def _print(evaluation: Evaluation) -> None:
    from adpipe.metrics.scenes import SceneScores

    scores = evaluation.scores
    if isinstance(scores, SceneScores):
        rows = [(tag, *vars(score).values()) for tag, score in scores.by_tag.items()]
        print_table(("tag", "AP", "precision", "recall", "true", "selected"), rows)
    else:
        worst = sorted(scores.iou_by_video.items(), key=lambda video: video[1])[:5]
        print_table(("worst videos", "IoU"), worst)
    print_table((evaluation.task, f"{evaluation.videos} videos"), scores.headline().items())
