"""The commands that judge tables: `evaluate` against truth, and `compare` against other tables."""

import json
from dataclasses import asdict
from typing import Any

import click

from adpipe.cli.options import json_option
from adpipe.cli.text import print_table
from adpipe.tasks import EVALUATIONS, TASKS, WITHOUT_TRUTH

_SHOWN_TAGS = 10
_SCORED = [name for name in TASKS | EVALUATIONS if name not in WITHOUT_TRUTH]


@click.command()
@click.argument("task", type=click.Choice(_SCORED))
@click.option(
    "--truth", multiple=True, metavar="FILE", required=True, help="The right answers. Repeatable."
)
@click.option(
    "--pred", metavar="TABLES|FILE", required=True, help="Tables, or a file of predictions."
)
@click.option("--tags", metavar="FILE", help="The tags to average over.  [default: the truth's]")
@click.option(
    "--min-votes", default=-1, show_default=True, help="Leave out SponsorBlock rows with fewer."
)
@json_option
def evaluate(
    task: str, truth: tuple[str, ...], pred: str, tags: str | None, min_votes: int, as_json: bool
) -> None:
    """Score one task against truth."""
    from adpipe.inputs.video_truth import TruthFiles
    from adpipe.store.location import Location
    from adpipe.tasks.scoring import scored_task

    files = TruthFiles.of(truth), Location.of(pred), Location.of(tags) if tags else None
    evaluation = scored_task(task).evaluate(*files, min_votes)
    for warning in evaluation.warnings():
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        click.echo(json.dumps(evaluation.as_json()))
    else:
        print_table(*evaluation.scores.breakdown())
        print_table((task, f"{evaluation.videos} videos"), evaluation.scores.headline().items())


@click.command()
@click.argument("old_tables")
@click.argument("new_tables")
@click.option("--truth", multiple=True, metavar="FILE", help="Also score both against this.")
@json_option
def compare(old_tables: str, new_tables: str, truth: tuple[str, ...], as_json: bool) -> None:
    """Show what changes between two folders of tables."""
    from adpipe.pipelines.compare import compare
    from adpipe.store.location import Location

    truth_files = [Location.of(file) for file in truth]
    comparison = compare(Location.of(old_tables), Location.of(new_tables), truth_files)
    scores = dict(zip(("old", "new"), comparison.scores or (), strict=False))
    for side, evaluation in scores.items():
        for warning in evaluation.warnings():
            click.echo(f"Warning: in the {side} tables, {warning}", err=True)
    document = {task: asdict(changes) for task, changes in comparison.tasks.items()}
    if as_json:
        if scores:
            sides = {side: evaluation.as_json() for side, evaluation in scores.items()}
            document["truth"] = {"task": scores["old"].task, **sides}
        click.echo(json.dumps(document))
        return
    for task, changes in document.items():
        _print_changes(task, changes)
    if scores:
        old, new = (evaluation.scores.headline() for evaluation in scores.values())
        print_table(("against the truth", "old", "new"), [(k, old[k], new[k]) for k in old])


def _print_changes(task: str, changes: dict[str, Any]) -> None:
    click.echo(f"{task}: {', '.join(changes['old_models'])} -> {', '.join(changes['new_models'])}")
    click.echo(
        "{changed_videos} of {videos} videos changed; {only_in_old} more are only in the old "
        "tables, and {only_in_new} only in the new.".format(**changes)
    )
    boundaries = changes["boundary_agreement"]
    on_boundaries = "" if boundaries is None else f", {boundaries:.1%} on scene boundaries"
    click.echo(f"Agreement: {changes['agreement']:.1%} on selected seconds{on_boundaries}.\n")
    print_table(
        ("tag", "videos before", "after", "gained", "lost", "agreement"),
        [list(move.values()) for move in changes["moved_tags"][:_SHOWN_TAGS]],
    )
    print_table(
        ("most changed", "agreement", "gained", "lost"),
        [
            (v["video_id"], v["agreement"], ", ".join(v["gained"]), ", ".join(v["lost"]))
            for v in changes["most_changed"]
        ],
    )
