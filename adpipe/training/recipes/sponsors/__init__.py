"""The recipe `sponsors`: an ensemble of SponsorNets, calibrated on videos that each never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from adpipe.encoders.feature import Device
from adpipe.errors import InputError
from adpipe.metrics.records import Span, iou
from adpipe.metrics.sponsors import SPAN_IOU
from adpipe.models.sponsor_net import SponsorNet
from adpipe.models.sponsor_spans import candidates
from adpipe.training import splits
from adpipe.training.example import Example
from adpipe.training.objective import Schedule
from adpipe.training.recipe import Model, Recipe, RecipeSettings, Trained, Weights
from adpipe.training.recipes.sponsors.calibration import Calibration
from adpipe.training.recipes.sponsors.finder import Finder
from adpipe.training.recipes.sponsors.objective import SponsorObjective
from adpipe.training.recipes.sponsors.steps import Scale, Steps, input_widths
from adpipe.training.recipes.sponsors.written import written_passages
from adpipe.training.run import Run
from adpipe.training.weights import prefixed, unprefixed, weights_of, with_weights

CROPS_A_STEP = 16
SCALE_VIDEOS = 100  # the features' means and spreads are measured on this many
CALIBRATION_VIDEOS = 300  # for each member, at most
FINE_TUNING_RATE_FACTOR = 0.25


class Settings(RecipeSettings):
    epochs: PositiveInt = 16
    validation_share: float = Field(0, ge=0, lt=1)  # the members hold out videos for each other
    features: tuple[Literal["text", "siglip", "mel"], ...] = Field(("text",), min_length=1)
    members: int = Field(5, ge=1, le=20)
    hidden: int = Field(64, ge=4, le=1024)
    rate: PositiveFloat = 0.004
    written: bool = True  # also learn from the model-written passages


def train(run: Run[Settings]) -> Trained:
    settings, initial = run.settings, run.initial
    if initial and initial.settings.hidden != settings.hidden:
        raise InputError(f"--set hidden: the initial model has {initial.settings.hidden}")
    scales = _scales(run)
    # Few videos go in small batches with more crops of each, so that an epoch still has steps.
    batch_size = min(max(len(run.train) // 8, 2), 8)
    objective = SponsorObjective(
        scales,
        written_passages(scales, run.device) if settings.written and "text" in scales else (),
        settings.hidden,
        settings.rate * (FINE_TUNING_RATE_FACTOR if initial else 1),
        CROPS_A_STEP // batch_size,
    )
    schedule = Schedule(settings.epochs, batch_size, clip_norm=1.0)

    weights = {f"scale/{n}/{k}": v for n, s in scales.items() for k, v in asdict(s).items()}
    calibration = Calibration(**initial.learned) if initial else Calibration()
    checks = []
    for member, (learn, held) in enumerate(_shares(run)):
        start = _start(objective, initial, member) if initial else None
        fitted = run.fit(
            f"member-{member + 1}", objective, schedule, train=learn, validation=(),
            seed=run.seed * 100 + member, initial=start,
        )  # fmt: skip
        halves = {name: array.astype(np.float16) for name, array in fitted.weights.items()}
        weights |= prefixed(f"member/{member}", halves)
        finder = Finder([with_weights(objective.network(), halves)], scales, calibration)
        checks += [(finder, example) for example in held[:CALIBRATION_VIDEOS]]
    return Trained(weights, asdict(_calibrated(calibration, checks)))


def predictor(model: Model[Settings], device: Device) -> Finder:
    """On the CPU whatever the device: the networks are too small to gain from a card."""
    settings = model.settings
    networks = [
        with_weights(
            SponsorNet(input_widths(settings.features), settings.hidden),
            unprefixed(f"member/{member}", model.weights),
        )
        for member in range(settings.members)
    ]
    return Finder(networks, _stored_scales(model), Calibration(**model.learned))


def _stored_scales(model: Model[Settings]) -> dict[str, Scale]:
    names = model.settings.features
    return {name: Scale(**unprefixed(f"scale/{name}", model.weights)) for name in names}


def _scales(run: Run[Settings]) -> Mapping[str, Scale]:
    known = _stored_scales(run.initial) if run.initial else {}
    videos = sorted(run.train, key=lambda example: example.video.content_hash)

    def measured(name: str) -> Scale:
        having = [example for example in videos if name in example.video.refs]
        return Scale.of(name, (example.read(name) for example in having[:SCALE_VIDEOS]))

    return {name: known.get(name) or measured(name) for name in run.settings.features}


def _shares(run: Run[Settings]) -> Sequence[tuple[Sequence[Example], Sequence[Example]]]:
    """For each member, the videos to learn from and those to calibrate on."""
    members = run.settings.members
    count = max(members, 5)
    apart = {example.truth.group or example.video.content_hash for example in run.train}
    if run.validation or len(apart) < 4 * count:
        return [(run.train, run.validation if member == 0 else ()) for member in range(members)]
    return splits.folds(run.train, count, run.seed)[:members]


def _start(objective: SponsorObjective, initial: Model[Settings], member: int) -> Weights:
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
    Settings,
    lambda settings: settings.features,
    train,
    predictor,
    optional_features=("shots",),
    takes_initial=True,
)
