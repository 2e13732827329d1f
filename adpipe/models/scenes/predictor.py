"""The model `scenes` at work: from a video's features to its scenes and their tags."""

from collections.abc import Mapping

import numpy as np
import torch

from adpipe.models.model import Model, ModelKind, Predictor, ScenePrediction, unprefixed
from adpipe.models.scenes.cues import find_cues
from adpipe.models.scenes.networks import SceneSettings, span_scorer, summarise, tagger
from adpipe.models.scenes.phrases import Concepts
from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.tiling import choose_scenes, span_chances
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows


def predictor(model: Model[SceneSettings], device: Device) -> Predictor:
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


SCENES = ModelKind(SceneSettings, predictor)
