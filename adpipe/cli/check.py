"""The command that an operator runs first: `check`."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from adpipe.cli.options import Names, json_option, network_options, runner_option
from adpipe.cli.text import printable
from adpipe.errors import AdpipeError


@click.command()
@click.argument("catalog", required=False)
@click.option("--store", metavar="STORE", help="Where features are to be kept.")
@click.option("--out", metavar="TABLES", help="The folder of tables. What they remember is used.")
@click.option(
    "--features", type=Names(), default="", help="Whose weights.  [default: those that label uses]"
)
@click.option(
    "--wait-minutes",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    metavar="M",
    help="For a cluster to start a kind of node that it lacks.",
)
@network_options
@runner_option
@json_option
def check(wait_minutes: float, as_json: bool, **flags: Any) -> None:
    """Check that a run could work, here or on each kind of node.

    Looks at versions, the device, weights, memory, temporary disk and the paths that are given.
    Exits with 1 if anything fails.
    """
    from adpipe.pipelines.check import check

    findings = []
    for found in check(partial(click.echo, err=True), 60 * wait_minutes, **flags):
        findings.append(found)
        if not as_json:
            said = ". ".join(filter(None, [found.detail.rstrip("."), found.remedy]))
            verdict = "ok  " if found.ok else "FAIL"
            click.echo(printable(f"{verdict}  {found.place}  {found.topic:8}  {said}"))
    failed = sum(not found.ok for found in findings)
    if as_json:
        click.echo(json.dumps({"ok": not failed, "checks": list(map(asdict, findings))}))
    if failed:
        raise AdpipeError(f"{failed} of {len(findings)} checks failed")
