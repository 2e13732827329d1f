import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from adpipe.cli.options import Names, json_option, run_options
from adpipe.cli.text_tables import print_table

if TYPE_CHECKING:
    from adpipe.pipelines.ablate import Ablation
    from adpipe.pipelines.options import RunOptions

_SHOWN_SUBSETS = 10  # as in the paper


@click.command("ablate")
@click.argument("catalog")
@click.option("--truth", required=True, metavar="FILE", help="Scenes: Tencent JSON or CSV.")
@click.option("--store", required=True, metavar="STORE", help="For features and checkpoints.")
@click.option("--tags", metavar="FILE", help="The vocabulary.  [default: the truth's tags]")
@click.option(
    "--features",
    type=Names(),
    default="resnet50,inception,image,mel,ocr",
    show_default=True,
    help="Try the subsets of these. `ocr` needs the extra [ocr].",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="K",
    help="Cross-validate.  [default: score on the truth's test split, or else on a fifth]",
)
@click.option("--set", "set", multiple=True, metavar="KEY=VALUE", help="As for `train`.")
@click.option("--workers", type=click.IntRange(1, 1024), metavar="N", help="As for `train`.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N")
@run_options
@json_option
def command(
    catalog: str,
    truth: str,
    store: str,
    tags: str | None,
    features: tuple[str, ...],
    set: tuple[str, ...],
    options: "RunOptions",
    as_json: bool,
    **choices: Any,
) -> None:
    """Rank subsets of the structuring paper's features, for tagging and for boundaries.

    Missing features are extracted first. Run the same command again to resume.
    """
    from adpipe.cli.progress import progress_bar
    from adpipe.cli.train_progress import TrainProgress
    from adpipe.pipelines.ablate import ablate
    from adpipe.pipelines.extract import mending
    from adpipe.pipelines.train_request import TrainRequest
    from adpipe.store.features import FeatureStore
    from adpipe.store.location import Location

    request = TrainRequest(
        recipe="boundary-tag",  # whose two submodels are ablated
        catalog=Location.of(catalog),
        truth=Location.of(truth),
        store=FeatureStore(Location.of(store)),
        out=None,
        tags=Location.of(tags) if tags else None,
        settings=set,
        **choices,
    )
    with progress_bar() as bar:
        notes = TrainProgress()
        result = mending(lambda o: ablate(request, features, o, bar, notes), options, notes.note)
    if as_json:
        click.echo(json.dumps(asdict(result)))
    else:
        print_tables(result)


def print_tables(result: "Ablation") -> None:
    split = f"{result.folds} folds" if result.folds > 1 else "one split"
    click.echo(f"Plain mAP on {result.scored_videos} held-out videos ({split}).\n")
    names = max((score.features for score in result.tagging), key=len)
    tables = {"Tagging of true scenes": result.tagging, "Boundaries": result.boundaries}
    for title, scores in tables.items():
        shown = scores[:_SHOWN_SUBSETS]
        click.echo(f"{title}: {len(shown)} of {len(scores)} subsets, the best first")
        print_table(
            [*names, "mAP", "epochs", "stopped"],
            (
                [
                    *("x" if name in score.features else "" for name in names),
                    score.map,
                    ",".join(map(str, score.epochs)),
                    "early" if all(score.stopped_early) else "at the limit",
                ]
                for score in shown
            ),
        )
