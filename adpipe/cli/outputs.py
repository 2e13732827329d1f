"""The commands that show results: `report`, `export`, `serve` and `demo`."""

import json
import sys
from contextlib import redirect_stdout, suppress

import click

from adpipe.cli.options import json_option
from adpipe.cli.text import print_table
from adpipe.outputs.exports import FORMATS

base_url_option = click.option(
    "--base-url",
    metavar="URL",
    help="Where the catalog's folder is served, for videos that are not on this machine.",
)


@click.command()
@click.argument("tables")
@click.option("--out", required=True, metavar="DIR", help="The folder to write the pages in.")
@click.option(
    "--truth",
    multiple=True,
    metavar="FILE",
    help="Show this truth beside the predictions. Repeatable.",
)
@base_url_option
@json_option
def report(
    tables: str, out: str, truth: tuple[str, ...], base_url: str | None, as_json: bool
) -> None:
    """Write pages for browsing and correcting the labels. They work from disk."""
    from adpipe.outputs.report import write_report
    from adpipe.store.location import Location

    truth_files = [Location.of(file) for file in truth]
    page = write_report(Location.of(tables), Location.of(out), truth_files, base_url)
    click.echo(json.dumps({"report": str(page)}) if as_json else f"Open {page}")


@click.command()
@click.argument("format_name", metavar="FORMAT", type=click.Choice(FORMATS, case_sensitive=False))
@click.argument("tables")
@click.option("--out", required=True, metavar="PATH", help="A file or a folder, by format.")
@base_url_option
@json_option
def export(format_name: str, tables: str, out: str, base_url: str | None, as_json: bool) -> None:
    """Write the tables for a player, an editor or a spreadsheet.

    \b
    One file:        tencent, csv, promotions, sponsorblock
    A file a video:  kodi-edl, mpv-edl, ffmetadata, webvtt, otio
    """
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


@click.command()
@click.argument("tables")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Anyone who can reach it can read the spans.",
)
def serve(tables: str, port: int, host: str) -> None:
    """Serve the sponsor spans to SponsorBlock's clients, read-only."""
    from adpipe.outputs.skip_server import SkipServer
    from adpipe.outputs.sponsorblock import SkipIndex
    from adpipe.store.location import Location
    from adpipe.tasks.tables import open_tables

    index = SkipIndex(open_tables(Location.of(tables)))
    with SkipServer(index, host, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Serving at {server.url} (Ctrl-C stops it)")
        click.echo(f"Videos with sponsor spans: {len(index):,}.", err=True)
        if not len(index):
            click.echo("A video is served only if its file name holds its YouTube id.", err=True)
        server.run(lambda news: click.echo(news, err=True))


@click.command()
@click.option(
    "--out",
    default="adpipe-demo",
    show_default=True,
    metavar="DIR",
    help="The folder for the catalog, its tables and its report.",
)
@json_option
def demo(out: str, as_json: bool) -> None:
    """Draw a small catalog, label it with the real models, and search it."""
    from adpipe.cli.progress import progress_bar
    from adpipe.demo import demo, findings
    from adpipe.store.location import Location

    click.echo("Drawing a catalog and labelling it. The first run downloads the models.", err=True)
    with progress_bar() as bar:
        result = demo(Location.of(out), bar)
    places = {"catalog": result.catalog, "tables": result.tables, "report": result.report}
    click.echo(err=True)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        for title, (headings, *rows) in findings(result):
            click.secho(title, bold=True)
            print_table(headings, rows)
        for licence in result.licences:
            click.echo(licence)
    if as_json:
        click.echo(json.dumps(places, default=str))
    else:
        click.echo("\n".join(f"{name.title() + ':':9}{place}" for name, place in places.items()))
