"""`scenes`, the default recipe: the weights that training starts from, and is held near.

Every weight has the same prior, so an input's scale says how much it may matter.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike

from adpipe.errors import InputError
from adpipe.inputs.vocabulary import distinct_tags, same_tag_key
from adpipe.models.model import Trained, Weights, prefixed, unprefixed, weights_of
from adpipe.models.scenes.cues import MONTAGE_CUES, find_cues, pieces_to_cut
from adpipe.models.scenes.networks import (
    TAG_ROWS,
    SceneSettings,
    SceneSummary,
    pieces_to_tag,
    summarise,
)
from adpipe.models.scenes.phrases import Concepts, embed_concepts, embed_tags
from adpipe.models.scenes.pieces import FEATURES, Pieces
from adpipe.models.scenes.predictor import SCENES
from adpipe.recipes.recipe import Recipe
from adpipe.recipes.scene_targets import scene_targets
from adpipe.recipes.scenes.networks import SpanScorer
from adpipe.recipes.scenes.objectives import SLIVERS_S, TagObjective, TilingObjective, features_of
from adpipe.recipes.scenes.programmes import learn_programmes
from adpipe.runtimes.network import Device as Device
from adpipe.store.feature_rows import FeatureRows as FeatureRows
from adpipe.training.objective import Example, Schedule
from adpipe.training.training import Training

SAMPLED_VIDEOS = 200  # set the scale of the networks' inputs
MOST_PIECES_A_BATCH = 20_000

# The scales of inputs: of each standardised cue, and of embeddings as they come.
_EDGE_CUE, _SPAN_CUE, _MONTAGE_CUE, _KIND, _FORM = 0.45, 0.7, 1.5, 0.25, 0.5
_SIGLIP, _DINO, _CONTEXT = 4.0, 2.3, 3.0
_LEAST_SPREAD = 0.01  # an input that never varied in training must not explode later

# A video's pieces, and the first and last piece of each of its scenes.
Sample = tuple[Pieces, np.ndarray, np.ndarray]


def train(training: Training[SceneSettings]) -> Trained:
    settings, known_tags = training.settings, training.initial.tags if training.initial else ()
    version = settings.version
    if training.initial and training.initial.settings.version != version:
        raise InputError("with --init, leave the setting `version` as the initial model has it")
    start = training.initial.weights if training.initial else _new_weights(training)
    concepts = Concepts(**unprefixed("concepts", start))
    schedule = Schedule(settings.epochs, settings.batch_size, most_rows=MOST_PIECES_A_BATCH)

    def firmness(was_trained: ArrayLike) -> np.ndarray:
        return np.where(was_trained, settings.initial_firmness, settings.firmness) / len(
            training.train
        )

    scorer = unprefixed("scorer", start)
    ads, learned = learn_programmes(training)
    if ads:
        montage = [tag for tag in training.tags if same_tag_key(tag) == same_tag_key("montage")]
        held = firmness([bool(training.initial)])
        tiling = TilingObjective(concepts, version, scorer, held, montage)
        each_way = replace(schedule, batch_size=len(SLIVERS_S) * settings.batch_size)
        scorer = training.fit("scorer", tiling, each_way, train=ads).weights
    tags = tag_rows(
        training.tags, training.train, concepts, unprefixed("tagger", start), known_tags
    )
    known = distinct_tags(known_tags)
    is_known = [same_tag_key(tag) in known for tag in training.tags]
    tagging = TagObjective(concepts, version, tags, firmness(is_known), training.tags)
    tags = training.fit("tagger", tagging, schedule).weights
    return Trained(start | prefixed("scorer", scorer) | prefixed("tagger", tags), learned)


def _new_weights(training: Training[SceneSettings]) -> Weights:
    if not _has_scenes(training):
        raise InputError(
            "the truth has tags but no scenes, so it cannot teach where scenes end: "
            "add `--init starter` to keep the starter's boundaries"
        )
    sampled = training.train[:: len(training.train) // SAMPLED_VIDEOS + 1]
    sliver_s, version = training.settings.sliver_s, training.settings.version
    to_cut = [sample_of(e, pieces_to_cut(features_of(e), sliver_s, version)) for e in sampled]
    to_tag = [sample_of(e, pieces_to_tag(features_of(e), version)) for e in sampled]
    pictures = np.vstack([pieces.siglip for pieces, *_ in to_tag])
    concepts = replace(embed_concepts(), usual_picture=pictures.mean(axis=0))
    return (
        prefixed("concepts", vars(concepts))
        | prefixed("scorer", new_scorer(to_cut, concepts, version, training.seed))
        | prefixed("tagger", tagger_inputs(to_tag, concepts, version))
    )


def _has_scenes(training: Training[SceneSettings]) -> bool:
    return any(example.truth.scenes for example in training.train)


def sample_of(example: Example, pieces: Pieces) -> Sample:
    """A video with no known scene counts as one."""
    targets = scene_targets(example.truth, pieces.rows, ())
    if len(targets.first):
        return pieces, targets.first, targets.last
    return pieces, np.array([0]), np.array([len(pieces) - 1])


def new_scorer(samples: Sequence[Sample], concepts: Concepts, version: int, seed: int) -> Weights:
    edge_rows, span_rows = [], []
    for pieces, first, last in samples:
        cues = find_cues(pieces, concepts, version)
        edge_rows.append(cues.edges[: max(len(pieces) - 1, 1)])
        span_rows.append(cues.spans[last, np.minimum(last - first, cues.spans.shape[1] - 1)])
    edges, spans = np.vstack(edge_rows), np.vstack(span_rows)
    torch.manual_seed(seed)
    weights = weights_of(SpanScorer(edges.shape[1], spans.shape[1], version))
    scales = np.full(spans.shape[1], _SPAN_CUE, np.float32)
    if version > 1:
        scales[-MONTAGE_CUES:] = _MONTAGE_CUE
        weights["montage.bias"][:] = -2
    return weights | {
        "edge.bias": np.full(1, -1, np.float32),
        "edge_inputs.centre": edges.mean(axis=0),
        "edge_inputs.scale": _EDGE_CUE / _spread(edges),
        "span_inputs.centre": spans.mean(axis=0),
        "span_inputs.scale": scales / _spread(spans),
    }


def tagger_inputs(samples: Sequence[Sample], concepts: Concepts, version: int) -> Weights:
    summaries = [summarise(*sample, concepts, concepts.kinds, version) for sample in samples]
    scenes = SceneSummary(*map(np.concatenate, zip(*summaries, strict=True)))
    scales = [
        np.full(scenes.siglip.shape[1], _SIGLIP),
        np.full(scenes.dino.shape[1], _DINO),
        np.full(scenes.context.shape[1], _CONTEXT),
        _KIND / _spread(scenes.kinds),
        _FORM / _spread(scenes.form),
    ]
    scale = np.hstack(scales, dtype=np.float32)
    return {"inputs.centre": scenes.inputs.mean(axis=0), "inputs.scale": scale}


def tag_rows(
    tags: Sequence[str],
    examples: Sequence[Example],
    concepts: Concepts,
    earlier: Weights,
    earlier_tags: Sequence[str],
) -> Weights:
    """A tagger for `tags`. Those that `earlier` knows carry on, and the rest start zero-shot."""
    rows = {
        same_tag_key(tag): [earlier[name][number] for name in TAG_ROWS]
        for number, tag in enumerate(earlier_tags)
    }
    if new := [tag for tag in tags if same_tag_key(tag) not in rows]:
        phrases, silent = concepts.contrasted(embed_tags(new)), 0 * earlier["inputs.centre"]
        for tag, phrase, bias in zip(new, phrases, _log_odds(new, examples), strict=True):
            rows[same_tag_key(tag)] = [phrase, silent, 0, bias]
    columns = zip(*(rows[same_tag_key(tag)] for tag in tags), strict=True)
    return earlier | {
        name: np.array(column, np.float32) for name, column in zip(TAG_ROWS, columns, strict=True)
    }


def _log_odds(tags: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
    """Stretched, as a rare tag's bias must also make up for the spread of its logits."""
    tagged = [
        {*own, *example.truth.tags}
        for example in examples
        for own in [scene.tags for scene in example.truth.scenes] or [()]
    ]
    counts = Counter(tag for given in tagged for tag in given)
    have = np.array([counts[tag] for tag in tags])
    return 1.7 * np.log((have + 1) / (len(tagged) - have + 1))


def _spread(rows: np.ndarray) -> np.ndarray:
    return np.maximum(rows.std(axis=0), _LEAST_SPREAD)


recipe = Recipe(
    "scenes",
    SCENES,
    lambda settings: FEATURES,
    train,
    optional_features=("text", "loudness"),
    takes_initial=True,
    tag_weights=[f"tagger/{name}" for name in TAG_ROWS],
)
