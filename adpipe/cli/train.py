"""The commands that learn: `train` and `ablate`."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import click

from adpipe.cli.options import Names, json_option, run_options, together
from adpipe.cli.text import print_table
from adpipe.recipes import RECIPES

T = TypeVar("T")

_SHOWN_SUBSETS = 10  # as in the paper

_learning_options = together(
    click.argument("catalog"),
    click.option(
        "--truth",
        required=True,
        multiple=True,
        metavar="FILE",
        help="A sheet, or a known data set's. Repeatable.",
    ),
    click.option("--store", required=True, metavar="STORE", help="For features and checkpoints."),
    click.option("--tags", metavar="FILE", help="The vocabulary.  [default: the truth's tags]"),
    click.option(
        "--workers",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Train data-parallel on Ray.  [default: this process, or a cluster's GPUs]",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        metavar="N",
        help="For splits and starting weights.",
    ),
    click.option("--folds", type=click.IntRange(min=2), metavar="K", help="Cross-validate."),
    click.option(
        "--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting of the recipe."
    ),
)


@click.command(epilog=f"\b\nRecipes:\n  {', '.join(RECIPES)}")
@click.argument("recipe", type=click.Choice(list(RECIPES), case_sensitive=False), metavar="RECIPE")
@_learning_options
@click.option("--out", required=True, metavar="MODEL", help="A new folder, or a model to replace.")
@click.option("--init", metavar="MODEL", help="Start from this model, or from `starter`.")
@click.option("--epochs", type=click.IntRange(min=1), metavar="N", help="As --set epochs=N.")
@click.option("--min-votes", type=int, metavar="N", help="For SponsorBlock truth.  [default: -1]")
@click.option("--licence", default="", metavar="TEXT", help="Terms that the model's users see.")
@click.option("--note", default="", metavar="TEXT", help="About the data, for the model's card.")
@run_options
@json_option
def train(epochs: int | None, as_json: bool, **flags: Any) -> None:
    """Train a model on the videos of a catalog that have truth.

    Missing features are extracted first. Run the same command again to resume.
    """
    from adpipe.pipelines.train import train
    from adpipe.recipes.readme import metric_lines
    from adpipe.store.location import Location

    flags["pairs"] += (f"epochs={epochs}",) if epochs else ()
    model = _learn(train, flags).model
    assert model is not None
    card, logs = model.card, Location.of(flags["store"]) / f"training/logs/{model.card.recipe}"
    if as_json:
        about = {"model": str(model.location), "model_id": model.id, "recipe": card.recipe}
        click.echo(json.dumps(about | {"logs": str(logs), "licence": card.licence} | card.metrics))
    else:
        places = [f"TensorBoard logs: {logs}", f"Model: {model.location} ({model.id})"]
        click.echo("\n".join([*metric_lines(card.metrics), *places]))
    if card.licence:
        click.echo(card.licence, err=as_json)


@click.command()
@_learning_options
@click.option(
    "--features",
    type=Names(),
    default="resnet50,inception,image,mel,ocr",
    show_default=True,
    help="Try the subsets of these. `ocr` needs the extra [ocr].",
)
@run_options
@json_option
def ablate(as_json: bool, **flags: Any) -> None:
    """Rank subsets of the structuring paper's features, for tagging and for boundaries.

    Without --folds it scores the truth's test split, or else a fifth of the videos. Missing
    features are extracted first. Run the same command again to resume.
    """
    from adpipe.pipelines.ablate import ablate

    result = _learn(ablate, flags | {"recipe": "boundary-tag"})  # whose submodels are ablated
    if as_json:
        click.echo(json.dumps(asdict(result)))
    else:
        print_ablation(asdict(result))


def print_ablation(result: dict[str, Any]) -> None:
    split = f"{result['folds']} folds" if result["folds"] > 1 else "one split"
    click.echo(f"Plain mAP on {result['scored_videos']} held-out videos ({split}).\n")
    names = max((score["features"] for score in result["tagging"]), key=len)
    for title, table in (("Tagging of true scenes", "tagging"), ("Boundaries", "boundaries")):
        shown = result[table][:_SHOWN_SUBSETS]
        click.echo(f"{title}: {len(shown)} of {len(result[table])} subsets, the best first")
        rows = (
            [
                *("x" if name in score["features"] else "" for name in names),
                score["map"],
                ",".join(map(str, score["epochs"])),
                "early" if all(score["stopped_early"]) else "at the limit",
            ]
            for score in shown
        )
        print_table([*names, "mAP", "epochs", "stopped"], rows)


def _learn(pipeline: Callable[..., T], flags: dict[str, Any]) -> T:
    from adpipe.cli.progress import TrainProgress, progress_bar
    from adpipe.pipelines.extract import mending
    from adpipe.pipelines.train_request import split_flags

    request, settings = split_flags(**flags)
    with progress_bar() as bar:
        notes = TrainProgress()
        return mending(lambda chosen: pipeline(request, chosen, bar, notes), settings, notes.note)
