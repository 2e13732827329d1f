"""adpipe compare."""

from __future__ import annotations

import json
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any

import click

from adpipe.cli.options import json_option
from adpipe.cli.text_tables import print_table

if TYPE_CHECKING:
    from adpipe.pipelines.compare import Comparison, TaskComparison

SHOWN_TAGS = 10


@click.command("compare")
@click.argument("old_tables")
@click.argument("new_tables")
@click.option("--truth", metavar="FILE", help="Also score both against this truth file.")
@json_option
def command(old_tables: str, new_tables: str, truth: str | None, as_json: bool) -> None:
    """Show what changes between two folders of tables."""
    from adpipe.pipelines.compare import compare
    from adpipe.store.location import Location

    truth_file = Location.of(truth) if truth else None
    comparison = compare(Location.of(old_tables), Location.of(new_tables), truth_file)
    for side, evaluation in zip(("old", "new"), comparison.scores or (), strict=False):
        for warning in evaluation.warnings():
            click.echo(f"Warning: in the {side} tables, {warning}", err=True)
    if as_json:
        click.echo(json.dumps(_as_json(comparison)))
        return
    for task, changes in comparison.tasks.items():
        _print_task(task, changes)
    if comparison.scores:
        old, new = (evaluation.scores.headline() for evaluation in comparison.scores)
        print_table(("against the truth", "old", "new"), [(k, old[k], new[k]) for k in old])


def _as_json(comparison: Comparison) -> dict[str, Any]:
    document = {task: asdict(changes) for task, changes in comparison.tasks.items()}
    if comparison.scores:
        old, new = comparison.scores
        document["truth"] = {"task": old.task, "old": old.as_json(), "new": new.as_json()}
    return document


def _print_task(task: str, changes: TaskComparison) -> None:
    click.echo(f"{task}: {', '.join(changes.old_models)} -> {', '.join(changes.new_models)}")
    click.echo(
        f"{changes.changed_videos} of {changes.videos} videos changed; {changes.only_in_old} more "
        f"are only in the old tables, and {changes.only_in_new} only in the new."
    )
    boundaries = changes.boundary_agreement
    on_boundaries = "" if boundaries is None else f", {boundaries:.1%} on scene boundaries"
    click.echo(f"Agreement: {changes.agreement:.1%} on selected seconds{on_boundaries}.\n")
    print_table(
        ("tag", "videos before", "after", "gained", "lost", "agreement"),
        map(astuple, changes.moved_tags[:SHOWN_TAGS]),
    )
    print_table(
        ("most changed", "agreement", "gained", "lost"),
        [
            (video.video_id, video.agreement, ", ".join(video.gained), ", ".join(video.lost))
            for video in changes.most_changed
        ],
    )
