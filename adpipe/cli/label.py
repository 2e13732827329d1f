"""The commands that compute: `label`, `extract`, and `fetch` for their weights."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from adpipe.cli.options import Names, json_option, network_options, run_options, scope_options
from adpipe.tasks import TASKS

max_failures_option = click.option(
    "--max-failures",
    type=click.IntRange(min=0),
    metavar="N",
    help="Exit with 1 if more fail.  [default: all, a tenth and five, or 500]",
)


@click.command()
@click.argument("catalog", required=False)
@click.option("--out", required=True, metavar="TABLES", help="The folder of tables.")
@click.option("--store", metavar="STORE", help="Where features are kept.  [default: TABLES/_store]")
@click.option("--tasks", type=Names(), default="", help=f"Any of {', '.join(TASKS)}.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A model folder, the id of a model used before, `previous` or `starter`. One a task.",
)
@click.option("--tags", metavar="FILE", help="Your vocabulary, or `none` for the model's own.")
@click.option("--brands", metavar="FILE", help="Advertisers' names and aliases, or `none`.")
@click.option(
    "--corrections",
    multiple=True,
    metavar="FILE",
    help="What the report downloads, to replace the model's answers. Repeatable. `none` withdraws.",
)
@click.option("--features", type=Names(), default="", help="Further features, such as ocr.")
@click.option("--switch-catalog", is_flag=True, help="Let these tables follow another catalog.")
@scope_options
@max_failures_option
@run_options
@json_option
def label(out: str, max_failures: int | None, as_json: bool, **flags: Any) -> None:
    """Label a catalog, and write what is found as tables.

    CATALOG is a folder, one file, or a manifest (.txt, .csv, .xlsx, .parquet). Only what has
    changed is done again. The catalog, store, tasks, models, tags, brands, corrections and
    features are remembered: leave one out, and it is as last time.
    """
    from adpipe.cli.progress import progress_bar
    from adpipe.cli.summary import finish
    from adpipe.pipelines.label import label
    from adpipe.store.location import Location

    with _outliving_crashes(flags["runner"]), progress_bar() as bar:
        result = label(Location.of(out), bar, **flags)
    finish(result, f"Tables: {Location.of(out)}", as_json, max_failures)


@click.command()
@click.argument("catalog")
@click.option("--store", required=True, metavar="STORE", help="Where features are kept.")
@click.option(
    "--features",
    type=Names(),
    help="Of resnet50, inception, image, mel, ocr, frames, siglip, closing, dino, colours, "
    "prints, loudness, "
    "transcript, text.  [default: those that the starter models use]",
)
@scope_options
@max_failures_option
@run_options
@json_option
def extract(max_failures: int | None, as_json: bool, **flags: Any) -> None:
    """Decode a catalog once, and store its features.

    CATALOG is a folder, one file, or a manifest (.txt, .csv, .xlsx, .parquet).
    """
    from adpipe.cli.progress import progress_bar
    from adpipe.cli.summary import finish
    from adpipe.pipelines.extract import extract
    from adpipe.settings import Settings

    with _outliving_crashes(flags["runner"]), progress_bar() as bar:
        settings = Settings.of(**flags)
        result = extract(settings, bar)
    finish(result, f"Store: {settings.store.root}", as_json, max_failures)


@click.command()
@click.option(
    "--features",
    type=Names(),
    default="",
    help="Features, zero-shot or search.  [default: all but ocr]",
)
@click.option(
    "--to", metavar="FOLDER", help="Also copy them here, for any machine's ADPIPE_WEIGHTS."
)
@network_options
def fetch(to: str | None, **flags: Any) -> None:
    """Download and prepare weights, so that runs need no network."""
    from adpipe.pipelines.extract import fetch
    from adpipe.runtimes.weights import cache_folder
    from adpipe.settings import Settings
    from adpipe.store.location import Location

    mirror = Location.of(to) if to else None
    for name in fetch(Settings.of(**flags), mirror):
        click.echo(f"{name} is ready", err=True)
    click.echo(f"Weights: {mirror or cache_folder()}")


def _outliving_crashes(runner: str) -> AbstractContextManager[None]:
    """A program that calls `main` may have threads, and so may not fork."""
    from adpipe.runners.apart import standing_by

    is_whole_process = click.get_current_context().ensure_object(dict).get("is_whole_process")
    return standing_by() if is_whole_process and runner == "auto" else nullcontext()
