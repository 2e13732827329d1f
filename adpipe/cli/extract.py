from typing import TYPE_CHECKING

import click

from adpipe.cli.options import Names, json_option, run_options, scope_options

if TYPE_CHECKING:
    from adpipe.pipelines.options import RunOptions, Scope


@click.command("extract")
@click.argument("catalog")
@click.option("--store", required=True, metavar="STORE", help="Where features are kept.")
@click.option(
    "--features",
    type=Names(),
    help="Of resnet50, inception, image, mel, ocr, frames, siglip, dino, colours, transcript, "
    "text.  [default: those that the starter models use]",
)
@scope_options
@run_options
@json_option
def command(
    catalog: str,
    store: str,
    features: tuple[str, ...] | None,
    scope: "Scope",
    max_failures: int | None,
    options: "RunOptions",
    as_json: bool,
) -> None:
    """Decode a catalog once, and store its features.

    CATALOG is a folder, one file, or a manifest (.txt, .csv, .parquet).
    """
    from adpipe.cli.progress import progress_bar
    from adpipe.cli.summary import finish
    from adpipe.pipelines.extract import default_features, extract
    from adpipe.store.features import FeatureStore
    from adpipe.store.location import Location

    target = FeatureStore(Location.of(store))
    with progress_bar() as bar:
        names = features or default_features()
        result = extract(Location.of(catalog), target, names, options, scope, bar)
    finish(result, f"Store: {target.root}", as_json, max_failures)
