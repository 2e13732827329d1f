"""`adpipe report`."""

import click

from adpipe.cli.options import json_option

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
    help="Show this truth beside the predictions. Give one file for scenes, one for sponsors.",
)
@base_url_option
@json_option
def command(
    tables: str, out: str, truth: tuple[str, ...], base_url: str | None, as_json: bool
) -> None:
    """Write pages for browsing and correcting the labels. They work from disk."""
    import json

    from adpipe.pipelines.report import write_report
    from adpipe.store.location import Location

    truth_files = [Location.of(file) for file in truth]
    page = write_report(Location.of(tables), Location.of(out), truth_files, base_url)
    click.echo(json.dumps({"report": str(page)}) if as_json else f"Open {page}")
