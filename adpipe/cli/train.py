import json
from typing import TYPE_CHECKING, Any

import click

from adpipe.cli.options import json_option, run_options
from adpipe.training.recipes import RECIPES

if TYPE_CHECKING:
    from adpipe.pipelines.options import RunOptions


@click.command("train", epilog=f"\b\nRecipes:\n  {', '.join(RECIPES)}")
@click.argument("recipe", type=click.Choice(list(RECIPES), case_sensitive=False), metavar="RECIPE")
@click.argument("catalog")
@click.option("--truth", required=True, metavar="FILE", help="Tencent JSON, SponsorBlock or CSV.")
@click.option("--store", required=True, metavar="STORE", help="For features and checkpoints.")
@click.option("--out", required=True, metavar="MODEL", help="A new folder, or a model to replace.")
@click.option("--tags", metavar="FILE", help="The vocabulary.  [default: the truth's tags]")
@click.option(
    "--workers",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Train data-parallel on Ray.  [default: this process, or a cluster's GPUs]",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N")
@click.option("--folds", type=click.IntRange(min=2), metavar="K", help="Cross-validate first.")
@click.option("--init", metavar="MODEL", help="Start from this model, or from `starter`.")
@click.option("--set", "set", multiple=True, metavar="KEY=VALUE", help="A setting of the recipe.")
@click.option("--epochs", type=click.IntRange(min=1), metavar="N", help="As --set epochs=N.")
@click.option("--min-votes", type=int, metavar="N", help="For SponsorBlock truth.  [default: -1]")
@click.option("--licence", default="", metavar="TEXT", help="Terms that the model's users see.")
@click.option("--note", default="", metavar="TEXT", help="About the data, for the model's card.")
@run_options
@json_option
def command(
    catalog: str,
    truth: str,
    store: str,
    out: str,
    tags: str | None,
    set: tuple[str, ...],
    epochs: int | None,
    options: "RunOptions",
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a model on the videos of a catalog that have truth.

    Missing features are extracted first. Run the same command again to resume.
    """
    from adpipe.cli.progress import progress_bar
    from adpipe.cli.train_progress import TrainProgress
    from adpipe.pipelines.extract import mending
    from adpipe.pipelines.train import train
    from adpipe.pipelines.train_request import TrainRequest
    from adpipe.store.features import FeatureStore
    from adpipe.store.location import Location
    from adpipe.training.figures import metric_lines

    request = TrainRequest(
        catalog=Location.of(catalog),
        truth=Location.of(truth),
        store=FeatureStore(Location.of(store)),
        out=Location.of(out),
        tags=Location.of(tags) if tags else None,
        settings=[*set, *([f"epochs={epochs}"] if epochs else [])],
        **{name: value for name, value in choices.items() if value is not None},
    )
    with progress_bar() as bar:
        notes = TrainProgress()
        result = mending(lambda chosen: train(request, chosen, bar, notes), options, notes.note)
    assert result.model is not None
    card, logs = result.model.card, request.store.root / f"training/logs/{request.recipe}"
    if as_json:
        about = {"model": str(request.out), "model_id": result.model.id, "recipe": card.recipe}
        click.echo(json.dumps(about | {"logs": str(logs), "licence": card.licence} | card.metrics))
    else:
        places = [f"TensorBoard logs: {logs}", f"Model: {request.out} ({result.model.id})"]
        click.echo("\n".join([*metric_lines(card.metrics), *places]))
    if card.licence:
        click.echo(card.licence, err=as_json)
