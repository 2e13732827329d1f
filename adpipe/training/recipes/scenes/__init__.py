"""`scenes`, the default recipe: a semi-Markov model of whole scenes, and a tagger on SigLIP2."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, PositiveInt

from adpipe.encoders.feature import Device
from adpipe.errors import InputError
from adpipe.models.scenes.concepts import Concepts
from adpipe.models.scenes.cues import find_cues
from adpipe.models.scenes.pieces import FEATURES, Pieces
from adpipe.models.scenes.tagger import summarise
from adpipe.models.scenes.tiling import choose_scenes, span_chances
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.objective import Schedule
from adpipe.training.phrases import embed_concepts
from adpipe.training.recipe import (
    Model,
    Predictor,
    Recipe,
    RecipeSettings,
    ScenePrediction,
    Trained,
    Weights,
)
from adpipe.training.recipes.scenes import priors
from adpipe.training.recipes.scenes.objectives import (
    TagObjective,
    TilingObjective,
    pieces_of,
    span_scorer,
    tagger,
)
from adpipe.training.run import Run
from adpipe.training.weights import prefixed, unprefixed
from adpipe.truth.vocabulary import distinct_tags, same_tag_key

SAMPLED_VIDEOS = 200  # set the scale of the networks' inputs
MOST_PIECES_A_BATCH = 20_000


class Settings(RecipeSettings):
    epochs: PositiveInt = 30
    # The priors keep it from overfitting, so it needs no videos to stop on.
    validation_share: float = Field(0, ge=0, lt=1)
    batch_size: PositiveInt = 20
    firmness: PositiveFloat = 1.0  # how closely weights keep to the prior
    initial_firmness: PositiveFloat = 4.0  # and to what the model of --init has learned
    tag_threshold: float = Field(0.4, gt=0, lt=1)  # a scene's tags of this chance are selected


def train(run: Run[Settings]) -> Trained:
    settings, known_tags = run.settings, run.initial.tags if run.initial else ()
    start = run.initial.weights if run.initial else _new_weights(run)
    concepts = Concepts(**unprefixed("concepts", start))
    schedule = Schedule(settings.epochs, settings.batch_size, most_rows=MOST_PIECES_A_BATCH)

    def firmness(was_trained: ArrayLike) -> np.ndarray:
        return np.where(was_trained, settings.initial_firmness, settings.firmness) / len(run.train)

    scorer = unprefixed("scorer", start)
    if _has_scenes(run):
        tiling = TilingObjective(concepts, scorer, firmness([run.initial is not None]))
        scorer = run.fit("scorer", tiling, schedule).weights
    tags = priors.tag_rows(run.tags, run.train, concepts, unprefixed("tagger", start), known_tags)
    known = distinct_tags(known_tags)
    is_known = [same_tag_key(tag) in known for tag in run.tags]
    tagging = TagObjective(concepts, tags, firmness(is_known), run.tags)
    tags = run.fit("tagger", tagging, schedule).weights
    return Trained(start | prefixed("scorer", scorer) | prefixed("tagger", tags))


def _new_weights(run: Run[Settings]) -> Weights:
    if not _has_scenes(run):
        raise InputError(
            "the truth has tags but no scenes, so it cannot teach where scenes end: "
            "add `--init starter` to keep the starter's boundaries"
        )
    concepts = embed_concepts()
    sampled = run.train[:: len(run.train) // SAMPLED_VIDEOS + 1]
    samples = [priors.sample_of(example, pieces_of(example)) for example in sampled]
    return (
        prefixed("concepts", vars(concepts))
        | prefixed("scorer", priors.new_scorer(samples, concepts, run.seed))
        | prefixed("tagger", priors.tagger_inputs(samples, concepts))
    )


def _has_scenes(run: Run[Settings]) -> bool:
    return any(example.truth.scenes for example in run.train)


def predictor(model: Model[Settings], device: Device) -> Predictor:
    """Runs on the CPU whatever the device: the networks are too small to gain from a GPU."""
    concepts = Concepts(**unprefixed("concepts", model.weights))
    score_spans = span_scorer(unprefixed("scorer", model.weights))
    tag = tagger(unprefixed("tagger", model.weights))

    @torch.inference_mode()
    def predict(features: Mapping[str, FeatureRows]) -> ScenePrediction:
        pieces = Pieces.of(features)
        scores = score_spans(*map(torch.from_numpy, find_cues(pieces, concepts))).numpy()
        first, last, score = choose_scenes(span_chances(scores[None])[0][0], pieces.edges_s)
        scenes = summarise(pieces, first, last, concepts, tag.phrases.numpy())
        logits = tag(torch.from_numpy(scenes.inputs), torch.from_numpy(scenes.matches))
        chances = logits.sigmoid().numpy()
        return ScenePrediction(
            pieces.edges_s[first],
            pieces.edges_s[last + 1],
            score,
            score[:, np.newaxis] * chances,
            selected=chances >= model.settings.tag_threshold,
        )

    return predict


recipe = Recipe(
    "scenes",
    Settings,
    lambda settings: FEATURES,
    train,
    predictor,
    takes_initial=True,
    tag_weights=[f"tagger/{name}" for name in priors.TAG_ROWS],
)
