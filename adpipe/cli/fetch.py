from typing import TYPE_CHECKING

import click

from adpipe.cli.options import Names, run_options

if TYPE_CHECKING:
    from adpipe.pipelines.options import RunOptions


@click.command("fetch")
@click.option(
    "--features",
    type=Names(),
    default="",
    help="Features, or zero-shot.  [default: all but ocr]",
)
@click.option("--to", metavar="FOLDER", help="Also copy them here, for ADPIPE_WEIGHTS to name.")
@run_options
def command(features: tuple[str, ...], to: str | None, options: "RunOptions") -> None:
    """Download and prepare weights, so that runs need no network."""
    from adpipe.encoders.weights import cache_folder
    from adpipe.pipelines.fetch import fetch
    from adpipe.store.location import Location

    for name in fetch(features, options, Location.of(to) if to else None):
        click.echo(f"{name} is ready", err=True)
    click.echo(f"Weights: {to or cache_folder()}")
