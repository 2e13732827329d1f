"""The recipe `sponsors`: an ensemble of SponsorNets, calibrated on videos that each never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from adpipe.errors import InputError
from adpipe.metrics.sponsors import SPAN_IOU
from adpipe.metrics.timeline import Span, iou
from adpipe.models.model import (
    Model,
    Trained,
    Weights,
    prefixed,
    unprefixed,
    weights_of,
    with_weights,
)
from adpipe.models.sponsors.network import (
    SPONSORS,
    Calibration,
    Finder,
    SponsorSettings,
    stored_scales,
)
from adpipe.models.sponsors.spans import candidates
from adpipe.models.sponsors.steps import Scale, Steps
from adpipe.recipes.recipe import Recipe
from adpipe.recipes.sponsors.objective import SponsorObjective
from adpipe.recipes.sponsors.splicing import written_passages
from adpipe.runtimes.network import Device as Device
from adpipe.training import splits
from adpipe.training.objective import Example, Schedule
from adpipe.training.training import Training

CROPS_A_STEP = 16
SCALE_VIDEOS = 100  # the features' means and spreads are measured on this many
CALIBRATION_VIDEOS = 300  # for each member, at most
FINE_TUNING_RATE_FACTOR = 0.25


def train(training: Training[SponsorSettings]) -> Trained:
    settings, initial = training.settings, training.initial
    if initial and initial.settings.hidden != settings.hidden:
        raise InputError(f"--set hidden: the initial model has {initial.settings.hidden}")
    scales = _scales(training)
    # Few videos go in small batches with more crops of each, so that an epoch still has steps.
    batch_size = min(max(len(training.train) // 8, 2), 8)
    objective = SponsorObjective(
        scales,
        written_passages(scales, training.device) if settings.written and "text" in scales else (),
        settings.hidden,
        settings.rate * (FINE_TUNING_RATE_FACTOR if initial else 1),
        CROPS_A_STEP // batch_size,
    )
    schedule = Schedule(settings.epochs, batch_size, clip_norm=1.0)

    weights = {f"scale/{n}/{k}": v for n, s in scales.items() for k, v in asdict(s).items()}
    calibration = Calibration(**initial.learned) if initial else Calibration()
    checks = []
    for member, (learn, held) in enumerate(_shares(training)):
        start = _start(objective, initial, member) if initial else None
        fitted = training.fit(
            f"member-{member + 1}", objective, schedule, train=learn, validation=(),
            seed=training.seed * 100 + member, initial=start,
        )  # fmt: skip
        halves = {name: array.astype(np.float16) for name, array in fitted.weights.items()}
        weights |= prefixed(f"member/{member}", halves)
        finder = Finder([with_weights(objective.network(), halves)], scales, calibration)
        checks += [(finder, example) for example in held[:CALIBRATION_VIDEOS]]
    return Trained(weights, asdict(_calibrated(calibration, checks)))


def _scales(training: Training[SponsorSettings]) -> Mapping[str, Scale]:
    known = stored_scales(training.initial) if training.initial else {}
    videos = sorted(training.train, key=lambda example: example.video.content_hash)

    def measured(name: str) -> Scale:
        having = [example for example in videos if name in example.video.refs]
        return Scale.of(name, (example.read(name) for example in having[:SCALE_VIDEOS]))

    return {name: known.get(name) or measured(name) for name in training.settings.features}


def _shares(
    training: Training[SponsorSettings],
) -> Sequence[tuple[Sequence[Example], Sequence[Example]]]:
    """For each member, the videos to learn from and those to calibrate on."""
    members = training.settings.members
    count = max(members, 5)
    apart = {example.truth.group or example.video.content_hash for example in training.train}
    if training.validation or len(apart) < 4 * count:
        return [
            (training.train, training.validation if member == 0 else ())
            for member in range(members)
        ]
    return splits.folds(training.train, count, training.seed)[:members]


def _start(objective: SponsorObjective, initial: Model[SponsorSettings], member: int) -> Weights:
    """The initial model's member. A feature that is new to it starts with no say."""
    known = unprefixed(f"member/{member % initial.settings.members}", initial.weights)
    shapes = weights_of(objective.network())
    return {name: known.get(name, np.zeros_like(array)) for name, array in shapes.items()}


def _calibrated(start: Calibration, checks: Sequence[tuple[Finder, Example]]) -> Calibration:
    """Each finder is tried on a video that it did not learn from."""
    evidence, right = [], []
    for finder, example in checks:
        steps = Steps.of(example.features(), finder.scales)
        for found in candidates(finder.outputs(steps)):
            span = Span(*steps.time_s(np.array([found.start, found.end])))
            evidence.append(found.evidence)
            right.append(any(iou(span, true) >= SPAN_IOU for true in example.truth.sponsors))
    reads = sum(len(example.truth.sponsors) for _, example in checks)
    return start.refitted(np.array(evidence), np.array(right, bool), reads)


recipe = Recipe(
    "sponsors",
    SPONSORS,
    lambda settings: settings.features,
    train,
    optional_features=("shots",),
    takes_initial=True,
)
