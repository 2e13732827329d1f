"""The commands that look after tables and stores: `status` and `clean`."""

import json
from dataclasses import asdict
from typing import Any

import click

from adpipe.cli.options import json_option
from adpipe.cli.text import printable, stage_line
from adpipe.tasks import all_tasks


@click.command()
@click.argument("path", metavar="TABLES|STORE")
@json_option
def status(path: str, as_json: bool) -> None:
    """Show counts, failures by cause, and recent runs."""
    from adpipe.pipelines.status import status
    from adpipe.store.location import Location

    held = status(Location.of(path))
    click.echo(json.dumps(held) if as_json else "\n".join(map(printable, _lines(held))))


def _lines(held: dict[str, Any]) -> list[str]:
    def listed(name: str) -> str:
        return ", ".join(f"{key} {count}" for key, count in held[name].items()) or "none"

    counts = f"{held['ok']} ok, {held['failed']} failed"
    if held["kind"] == "store":
        lines = [f"A store of {held['files']} files: {counts}", f"Stored: {listed('features')}"]
    else:
        state = "complete" if held["complete"] else "not complete: the next run finishes them"
        lines = [
            f"Tables of {held['catalog']}",
            f"Being written by {held['active_run']}" if held["active_run"] else f"They are {state}",
            f"{held['videos']} videos, {held['hours']:.1f} hours: {counts}, "
            f"{held['warnings']} with warnings",
            f"Rows: {listed('rows')}",
            *(f"{name}: {listed(name)}" for task in all_tasks() for name in task.statuses),
            f"Videos by model: {listed('models')}",
            f"Videos by adpipe's version: {listed('versions')}",
            *held["licences"],
        ]
    lines += [f"The next run mends {fault}" for fault in held["faults"]]
    lines += ["", "Failures by cause"] if held["failures"] else []
    for group in held["failures"]:
        lines.append(f"  {group['count']:5}  {group['cause']}: {', '.join(group['examples'])}")
    lines += ["", "Recent runs"] if held["runs"] else []
    for run in held["runs"]:
        lines.append(
            f"  {run['started']}  {run['command']}, {run['seconds']:.1f} s, {run['result']}: "
            f"{run['done']} done, {run['skipped']} skipped, {run['failed']} failed"
        )
        lines.append(f"      seconds: {stage_line(run['stage_seconds'])}")
    return lines


@click.command()
@click.argument("path", metavar="TABLES|STORE")
@click.option(
    "--keep-hours",
    type=click.FloatRange(min=0),
    default=24,
    show_default=True,
    metavar="H",
    help="Spare what is newer than this: it may belong to a run that is still going.",
)
@click.option("--dry-run", is_flag=True, help="Only count.")
@json_option
def clean(path: str, keep_hours: float, dry_run: bool, as_json: bool) -> None:
    """Free what no tables use: replaced and pruned files, old predictions, training state."""
    from rich.filesize import decimal

    from adpipe.pipelines.clean import clean
    from adpipe.store.location import Location

    freed = clean(Location.of(path), keep_hours, dry_run)
    line = (
        f"{'Would free' if dry_run else 'Freed'} {decimal(freed.bytes)} in {freed.objects} "
        f"objects; {freed.recent} unused ones are recent, and stay"
    )
    click.echo(json.dumps(asdict(freed)) if as_json else line)
