from typing import TYPE_CHECKING, Any

import click

from adpipe.cli.options import Names, json_option, run_options, scope_options

if TYPE_CHECKING:
    from adpipe.pipelines.options import RunOptions, Scope


@click.command("label")
@click.argument("catalog", required=False)
@click.option("--out", required=True, metavar="TABLES", help="The folder of tables.")
@click.option("--store", metavar="STORE", help="Where features are kept.  [default: TABLES/_store]")
@click.option("--tasks", type=Names(), default="", help="scenes, sponsors or both.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A model folder, the id of a model used before, `previous` or `starter`. One a task.",
)
@click.option("--tags", metavar="FILE", help="Your vocabulary, or `none` for the model's own.")
@click.option("--brands", metavar="FILE", help="Sponsors' names and aliases, or `none`.")
@click.option("--features", type=Names(), default="", help="Further features, such as ocr.")
@click.option("--switch-catalog", is_flag=True, help="Let these tables follow another catalog.")
@scope_options
@run_options
@json_option
def command(
    out: str,
    scope: "Scope",
    max_failures: int | None,
    options: "RunOptions",
    as_json: bool,
    **choices: Any,
) -> None:
    """Write a catalog's scenes, tags and sponsors as tables.

    CATALOG is a folder, one file, or a manifest (.txt, .csv, .parquet). Only what has changed is
    done again. The catalog, store, tasks, models, tags, brands and features are remembered: leave
    one out, and it is as last time.
    """
    from adpipe.cli.progress import progress_bar
    from adpipe.cli.summary import finish
    from adpipe.pipelines.label import label
    from adpipe.pipelines.setup import LabelChoices
    from adpipe.store.location import Location
    from adpipe.store.tables import Tables

    tables = Tables(Location.of(out))
    with progress_bar() as bar:
        result = label(tables, LabelChoices(**choices), options, scope, bar)
    finish(result, f"Tables: {tables.root}", as_json, max_failures)
