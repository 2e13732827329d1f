"""The model `scenes` at work: from a video's features to its scenes and their tags."""

from collections.abc import Mapping

import numpy as np

from adpipe.models.layers import Layers
from adpipe.models.model import Model, ModelKind, Predictor, ScenePrediction, unprefixed
from adpipe.models.scenes.cues import find_cues, pieces_to_cut
from adpipe.models.scenes.networks import (
    FIRST_VERSION,
    SceneSettings,
    pieces_to_tag,
    span_scores,
    summarise,
    tag_logits,
)
from adpipe.models.scenes.phrases import Concepts
from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.programme_cues import find_openings
from adpipe.models.scenes.programmes import LEARNED, WEIGHTS, Cuttings, excerpt, stretches
from adpipe.models.scenes.tiling import choose_scenes, span_chances
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows

Features = Mapping[str, FeatureRows]
Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # scenes' starts, scores and tags' chances

_PASSAGE_S = 15.0
_OVERSURE = 0.85  # training for matches makes the scorer surer than it proves on unseen ads


def predictor(model: Model[SceneSettings], device: Device) -> Predictor:
    """Runs on the CPU whatever the device: the networks are too small to gain from a GPU."""
    concepts = Concepts(**unprefixed("concepts", model.weights))
    version = model.settings.version
    scorer, tagger = (Layers(unprefixed(name, model.weights)) for name in ("scorer", "tagger"))

    def tag_chances(features: Features, edges_s: np.ndarray) -> np.ndarray:
        pieces, phrases = pieces_to_tag(features, version), tagger.weights["phrases"]
        scenes = summarise(pieces, *pieces.runs(edges_s), concepts, phrases, version)
        return np.exp(-np.logaddexp(0, -tag_logits(tagger, scenes.for_tagger())))

    def in_ad(features: Features) -> Found:
        pieces = pieces_to_cut(features, model.settings.sliver_s, version)
        readings = span_scores(scorer, *find_cues(pieces, concepts, version))
        scores = np.logaddexp.reduce(readings, axis=-1)
        first, _, score = choose_scenes(span_chances(scores[None])[0][0], pieces.edges_s)
        score *= _OVERSURE if version > 1 else 1
        return pieces.edges_s[first], score, tag_chances(features, pieces.edges_s[[*first, -1]])

    def in_programme(features: Features) -> Found:
        pieces = Pieces.of(features)
        weights = model.learned.get(LEARNED, WEIGHTS)
        edges_s, score = Cuttings.of(find_openings(pieces, features), weights).scenes()
        # The tagger knows scenes of a few shots, so a long one is tagged a passage at a time.
        opens = np.diff(pieces.edges_s // _PASSAGE_S, prepend=-1) > 0
        passages_s = np.union1d(edges_s, pieces.edges_s[opens])
        tagged_s = tag_chances(features, passages_s) * np.diff(passages_s)[:, None]
        in_scenes_s = np.add.reduceat(tagged_s, np.searchsorted(passages_s, edges_s[:-1]))
        return edges_s[:-1], score, in_scenes_s / np.diff(edges_s)[:, None]

    def predict(features: Features) -> ScenePrediction:
        parts = stretches(features) if model.settings.programmes else []
        found = [] if parts else [in_ad(features)]
        for part in parts:
            cut = in_ad if part.is_ad else in_programme
            start_s, score, chances = cut(excerpt(features, part))
            found.append((start_s + part.start_s, score, chances))
        start_s, score, chances = map(np.concatenate, zip(*found, strict=True))
        return ScenePrediction(
            start_s,
            np.append(start_s[1:], features["siglip"].end_s[-1]),
            score,
            score[:, np.newaxis] * chances,
            selected=chances >= model.settings.tag_threshold,
        )

    return predict


SCENES = ModelKind(SceneSettings, predictor, unstated=FIRST_VERSION)
