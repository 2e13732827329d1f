"""`adpipe export`."""

import click

from adpipe.cli.options import json_option
from adpipe.cli.report import base_url_option
from adpipe.outputs.exports import FORMATS


@click.command()
@click.argument("format_name", metavar="FORMAT", type=click.Choice(FORMATS, case_sensitive=False))
@click.argument("tables")
@click.option("--out", required=True, metavar="PATH", help="A file or a folder, by format.")
@base_url_option
@json_option
def command(format_name: str, tables: str, out: str, base_url: str | None, as_json: bool) -> None:
    """Write the tables for a player, an editor or a spreadsheet.

    \b
    One file:        tencent, csv, sponsorblock
    A file a video:  kodi-edl, mpv-edl, ffmetadata, webvtt, otio
    """
    import json

    from adpipe.outputs.exports.writing import export
    from adpipe.store.location import Location

    target = Location.of(out)
    count = export(format_name, Location.of(tables), target, base_url)
    if as_json:
        click.echo(json.dumps({"format": format_name, "out": str(target), "files": count}))
    elif count:
        click.echo(f"Wrote {count:,} {'file' if count == 1 else 'files'}: {target}")
    else:
        click.echo(f"Wrote no files: no video has rows that {format_name} can hold.")
