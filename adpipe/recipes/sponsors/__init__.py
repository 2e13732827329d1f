"""The recipe `sponsors`: an ensemble of SponsorNets, calibrated on videos that each never saw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from adpipe.errors import InputError
from adpipe.metrics.sponsors import SPAN_IOU
from adpipe.metrics.timeline import Span, iou
from adpipe.models.layers import Layers
from adpipe.models.model import Trained, Weights, prefixed, weights_of
from adpipe.models.sponsors.finder import (
    SPONSORS,
    Calibration,
    Finder,
    stored_calibrations,
    stored_networks,
    stored_scales,
)
from adpipe.models.sponsors.network import SELFPROMO, SponsorSettings
from adpipe.models.sponsors.spans import candidates
from adpipe.models.sponsors.steps import Scale, Steps
from adpipe.models.sponsors.terms import common_terms
from adpipe.recipes.recipe import Recipe
from adpipe.recipes.sponsors.objective import SponsorObjective, true_breaks
from adpipe.recipes.sponsors.written import written_passages
from adpipe.training import splits
from adpipe.training.objective import Example, Schedule
from adpipe.training.training import Training

CROPS_A_STEP = 16
SCALE_VIDEOS = 100  # the features' means and spreads are measured on this many
TERM_VIDEOS = 1000  # and the common terms on this many
CALIBRATION_VIDEOS = 300  # for each member, at most
CROPS_FOR_ALL_PASSAGES = 4000  # a run with fewer crops sees only some, so no more are encoded
FINE_TUNING_RATE_FACTOR = 0.25


def train(training: Training[SponsorSettings]) -> Trained:
    settings, initial = training.settings, training.initial
    objective, schedule = _plan(training)
    scales = objective.scales
    weights = {f"scale/{n}/{k}": v for n, s in scales.items() for k, v in asdict(s).items()}
    starts = stored_networks(initial, "member") if initial else []
    checks = []
    for member, (learn, held) in enumerate(_shares(training)):
        fitted = training.fit(
            f"member-{member + 1}", objective, schedule, train=learn, validation=(),
            seed=training.seed * 100 + member,
            initial=_fitting(objective, starts[member % len(starts)]) if starts else None,
        )  # fmt: skip
        halves = {name: array.astype(np.float16) for name, array in fitted.weights.items()}
        weights |= prefixed(f"member/{member}", halves)
        finder = Finder([Layers(halves)], scales, settings.version, ())
        checks += [(finder, example) for example in held[:CALIBRATION_VIDEOS]]

    earlier = stored_calibrations(initial.learned) if initial else []
    priors = [*earlier, Calibration(), Calibration()][: objective.categories]
    paid, *own = [*_calibrated(priors, checks), *earlier[objective.categories :]]
    if initial and len(earlier) > objective.categories:  # what this truth cannot teach is kept
        for number, known in enumerate(stored_networks(initial, "kept") or starts):
            weights |= prefixed(f"kept/{number}", _fitting(objective, known))
    return Trained(weights, asdict(paid) | ({"selfpromo": asdict(own[0])} if own else {}))


def _plan(training: Training[SponsorSettings]) -> tuple[SponsorObjective, Schedule]:
    settings, initial, videos = training.settings, training.initial, training.train
    for name in ("hidden", "version"):
        if initial and (theirs := getattr(initial.settings, name)) != getattr(settings, name):
            raise InputError(f"--set {name}: the initial model has {theirs}")
    scales = _scales(training)
    # Few videos go in small batches with more crops of each, so that an epoch still has steps.
    batch_size = min(max(len(videos) // 8, 2), 8)
    crops_an_item = CROPS_A_STEP // batch_size
    written = {}
    if settings.written and "text" in scales:
        share = len(videos) * crops_an_item * settings.epochs / CROPS_FOR_ALL_PASSAGES
        written = written_passages(scales, settings.version, share, training.device)
    # Truth that marks no self-promotion at all has probably left it out.
    has_own = any(true_breaks(example.truth)[SELFPROMO] for example in videos)
    objective = SponsorObjective(
        scales,
        settings.version,
        2 if has_own and settings.version > 1 else 1,
        all(example.truth.promotions is not None for example in videos),
        written,
        settings.hidden,
        settings.rate * (FINE_TUNING_RATE_FACTOR if initial else 1),
        crops_an_item,
    )
    return objective, Schedule(settings.epochs, batch_size, clip_norm=1.0)


def _scales(training: Training[SponsorSettings]) -> Mapping[str, Scale]:
    known = stored_scales(training.initial) if training.initial else {}
    videos = sorted(training.train, key=lambda example: example.video.content_hash)

    def measured(name: str) -> Scale:
        having = [example for example in videos if name in example.video.refs]
        scale = Scale.of(name, (example.read(name) for example in having[:SCALE_VIDEOS]))
        if name != "text" or training.settings.version == 1:
            return scale
        transcripts = (example.read("transcript") for example in having[:TERM_VIDEOS])
        return replace(scale, terms=common_terms(transcripts))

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


def _fitting(objective: SponsorObjective, known: Weights) -> Weights:
    """A network of the initial model. A feature that is new to it starts with no say."""
    shapes = weights_of(objective.network())
    return {name: known.get(name, np.zeros_like(array)) for name, array in shapes.items()}


def _calibrated(
    priors: Sequence[Calibration], checks: Sequence[tuple[Finder, Example]]
) -> Iterator[Calibration]:
    """For each category. Each finder is tried on a video that it did not learn from."""
    tried = []
    for finder, example in checks:
        steps = Steps.of(example.features(), finder.scales, finder.version)
        outputs = finder.outputs(steps)
        found = [candidates(outputs[:, head], finder.version) for head in range(len(priors))]
        tried.append((replace(steps, inputs={}), found, true_breaks(example.truth)))
    for head, prior in enumerate(priors):
        evidence, right = [], []
        for steps, found, truth in tried:
            for one in found[head]:
                span = Span(*steps.time_s(np.array([one.start, one.end])))
                evidence.append(one.evidence)
                right.append(any(iou(span, true) >= SPAN_IOU for true in truth[head]))
        reads = sum(len(truth[head]) for _, _, truth in tried)
        yield prior.refitted(np.array(evidence), np.array(right, bool), reads, head)


recipe = Recipe(
    "sponsors",
    SPONSORS,
    lambda settings: settings.features,
    train,
    optional_features=("shots",),
    takes_initial=True,
)
