import json
from dataclasses import asdict

import click

from adpipe.cli.options import json_option


@click.command("clean")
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
def command(path: str, keep_hours: float, dry_run: bool, as_json: bool) -> None:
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
