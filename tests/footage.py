"""Features of made-up videos, in which each place has its own look, colours and subject."""

from functools import cache

import numpy as np

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Scene
from adpipe.models.model import unprefixed
from adpipe.models.scenes.phrases import Concepts
from adpipe.store.feature_rows import FeatureRows, unit
from adpipe.store.features import FeatureRef, StoredVideo
from adpipe.store.models import starter_model
from adpipe.training.objective import Example

STEP_S = 0.1


@cache
def starter_weights():
    return starter_model("scenes").weights()


def concepts():
    return Concepts(**unprefixed("concepts", starter_weights()))


def picture_of(place):
    rng = np.random.default_rng([place, 1])
    return (rng.integers(50, 206, 3) + rng.integers(-14, 15, (9, 16, 3))).astype(np.uint8)


def footage(places, shot_s=2.0, seed=0):
    """A shot for each of `places`, which are numbers. `shot_s` is one length, or one a shot."""
    rng, count = np.random.default_rng(seed), len(places)
    edges_s = np.cumsum([0, *np.broadcast_to(shot_s, count)])
    spans = edges_s[:-1], edges_s[1:]
    looks = np.array([np.random.default_rng(place).normal(size=384) for place in places])
    dino = unit(looks[:, None] + rng.normal(0, 0.8, (count, 1, 384)) + np.zeros((3, 1)))
    subjects = concepts().contrasted(concepts().places)[np.array(places) % 64]
    usual = starter_weights()["tagger/inputs.centre"][:768]
    siglip = unit(usual + 0.6 * subjects + rng.normal(0, 0.015, (count, 768)))
    steps_s = np.arange(0, edges_s[-1], STEP_S)
    shown = np.searchsorted(edges_s[1:-1], steps_s, "right")
    return {
        "shots": FeatureRows(*spans),
        "siglip": FeatureRows(*spans, siglip.astype(np.float16)),
        "dino": FeatureRows(*spans, dino.astype(np.float16)),
        "colours": FeatureRows(
            steps_s, steps_s + STEP_S, np.array(list(map(picture_of, places)))[shown]
        ),
    }


def showing(features, shots, phrase):
    """Makes these shots match a phrase well. They keep their look and colours."""
    usual = starter_weights()["tagger/inputs.centre"][:768]
    features["siglip"].values[shots] = unit(usual + 0.35 * phrase)
    return features


def stored_example(store, name, features, truth):
    refs = {feature: FeatureRef(name, feature, "0") for feature in features}
    for feature, rows in features.items():
        store.write(refs[feature], rows)
    return Example(name, truth, StoredVideo(store, name, refs))


def tagged_examples(store, count, tags, first_seed=0):
    """Three scenes of two to four shots. A scene in place n has `tags[n]`, if there is one."""
    examples = []
    for seed in range(first_seed, first_seed + count):
        rng = np.random.default_rng(seed)
        places, shots = rng.permutation(5)[:3], rng.integers(2, 5, 3)
        edges_s = (2.0 * np.cumsum([0, *shots])).tolist()
        scenes = [Scene(*edges_s[n : n + 2], tuple(tags[p : p + 1])) for n, p in enumerate(places)]
        features = footage(np.repeat(places, shots), seed=seed)
        examples.append(stored_example(store, f"video{seed}", features, VideoTruth(tuple(scenes))))
    return examples
