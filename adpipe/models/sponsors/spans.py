"""Turns the network's outputs into candidate spans, in time that is linear in their number.

Every way to lay spans over a video is weighed by its spans' start, end and inside scores. That
gives each span a probability. Where likely spans compete, the candidate is the one that is
likeliest to match the true one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adpipe.metrics.sponsors import SPAN_IOU

LONGEST_SPAN = 600  # steps; a longer break is found in parts, which are joined later
EVIDENCE = 5  # numbers that describe a candidate
# Candidates of this score are one break if they are close, or if what lies between sounds like an
# advertisement too.
JOINING_SCORE = 0.05
CLOSE, FARTHEST = 15, 90  # steps
LEAST_INSIDE_BETWEEN = 0.15
# Produced spots come in runs, with stories, clips and jingles that sound like no advertisement.
# So a spot joins a likely neighbour whatever lies between.
FARTHEST_SPOT, LIKELY = 130, 0.2  # steps, and a score
# A long recording is mostly a podcast, whose breaks are such runs even where a host reads them.
_LONG_RECORDING, _FARTHEST_READ = 2400, 70  # steps
_USUAL_LENGTH = 20  # steps
_LEAST_LOG_CHANCE = -10.0
_CHOICES, _RIVALS = 60, 500  # the likeliest spans that are tried, and that they are tried against

Scored = tuple[float, float, float]  # start, end, score


@dataclass(frozen=True)
class Candidate:
    start: float  # in steps, with a fraction
    end: float
    evidence: tuple[float, ...]  # logits of a match, start, end and highest inside; log length


def candidates(outputs: np.ndarray, version: int = 2) -> list[Candidate]:
    """From (steps, 2, 3). In order of time. They overlap by a fraction of a step at most."""
    if not len(outputs):
        return []
    logits, scores = outputs.astype(float).swapaxes(0, 1)
    spans, chances = _likely_spans(scores)
    found = []
    free = np.ones(len(spans), bool)
    for seed in np.argsort(-chances, kind="stable"):
        if free[seed]:
            rivals = _overlapping(spans, free, *spans[seed])
            rivals = rivals[np.argsort(-chances[rivals], kind="stable")[:_RIVALS]]
            candidate, (start, end) = _best(spans[rivals], chances[rivals], logits, version)
            free[_overlapping(spans, free, start, end)] = False
            found.append(candidate)
    return sorted(found, key=lambda candidate: candidate.start)


def as_breaks(
    spans: Sequence[Scored], inside_logits: np.ndarray, spot_logits: np.ndarray | None = None
) -> list[Scored]:
    """Joins reads that follow each other, given in order. A break scores as its best read.

    With `spot_logits` they are paid ones, and it scores as the chance that any of them is right.
    """
    inside = np.exp(-np.logaddexp(0, -inside_logits))
    breaks: list[Scored] = []
    after_spot = False
    is_long = spot_logits is not None and len(inside) > _LONG_RECORDING
    for start, end, score in (span for span in spans if span[2] >= JOINING_SCORE):
        first, last, best = breaks[-1] if breaks else (0, 0, 0)
        spot = spot_logits is not None and is_spot(spot_logits, start, end)
        farthest = FARTHEST_SPOT if spot or after_spot else _FARTHEST_READ * is_long
        in_run = farthest and min(score, best) > LIKELY and start - last < farthest
        if breaks and (in_run or _is_one_break(inside[int(last) : int(start)])):
            joint = max(score, best) if spot_logits is None else score + best - score * best
            breaks[-1] = first, end, joint
        else:
            breaks.append((start, end, score))
        after_spot = spot
    return breaks + [span for span in spans if span[2] < JOINING_SCORE]


def kept_apart(
    spans: np.ndarray, scores: np.ndarray, selected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Parts selected spans that overlap, as those of two categories may.

    One that lies mostly inside the other is dropped; if both do, or neither, the better one wins.
    """
    spans, selected = spans.copy(), selected.copy()
    best_first = np.argsort(-scores, kind="stable")
    for place, better in enumerate(best_first):
        if not selected[better]:
            continue
        (start, end), rest = spans[better], best_first[place + 1 :]
        for worse in rest[selected[rest] & (spans[rest, 0] < end) & (spans[rest, 1] > start)]:
            first, last = spans[worse]
            shared = min(end, last) - max(start, first)
            if 2 * shared > last - first:
                selected[worse] = False
            elif 2 * shared > end - start:
                selected[better] = False
                break
            else:
                spans[worse] = (first, start) if first < start else (end, last)
    return spans, selected


def _is_one_break(between: np.ndarray) -> bool:
    steps = len(between)
    return steps < CLOSE or (steps < FARTHEST and between.mean() > LEAST_INSIDE_BETWEEN)


def is_spot(spot_logits: np.ndarray, start: float, end: float) -> bool:
    return bool(spot_logits[int(start) : int(end) + 1].mean() > 0)


def _likely_spans(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(spans, 2) starts and ends, ordered by start, and the probability of each."""
    inside, starts, ends = scores.T
    before = _log_weights(inside, starts, ends)
    after = _log_weights(inside[::-1], ends[::-1], starts[::-1])[::-1]
    running = np.concatenate([[0], np.cumsum(inside)])
    opening = before[:-2] + starts - running[:-1] - before[-1]
    closing = ends + running[1:] + after[2:]

    padded = np.concatenate([closing, np.full(LONGEST_SPAN - 1, -np.inf)])
    within_reach = np.lib.stride_tricks.sliding_window_view(padded, LONGEST_SPAN)
    firsts = np.flatnonzero(opening + within_reach.max(1) > _LEAST_LOG_CHANCE)
    log_chances = opening[firsts, None] + within_reach[firsts]
    row, extra = np.nonzero(log_chances > _LEAST_LOG_CHANCE)
    return np.stack([firsts[row], firsts[row] + extra + 1], 1), np.exp(log_chances[row, extra])


def _log_weights(inside: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Item t sums the layouts of the first t steps that leave the last of them outside a span.

    There are two more items than steps: the last sums all layouts.
    """
    outside, within, last_end = [0.0], -math.inf, 0.0
    for step, start, end in zip(inside.tolist(), starts.tolist(), ends.tolist(), strict=True):
        outside.append(_log_sum(outside[-1], within + last_end))
        within, last_end = _log_sum(outside[-2] + start, within) + step, end
    return np.array([*outside, _log_sum(outside[-1], within + last_end)])


def _log_sum(one: float, other: float) -> float:
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))


def _overlapping(spans: np.ndarray, free: np.ndarray, start: int, end: int) -> np.ndarray:
    first, last = np.searchsorted(spans[:, 0], [start - LONGEST_SPAN, end])
    return first + np.flatnonzero(free[first:last] & (spans[first:last, 1] > start))


def _best(
    spans: np.ndarray, chances: np.ndarray, logits: np.ndarray, version: int
) -> tuple[Candidate, np.ndarray]:
    """Of rival spans, likeliest first: the candidate, and the span that it refines."""
    tried = spans[:_CHOICES, None]
    low, high = np.minimum(tried, spans), np.maximum(tried, spans)
    worth = (low[..., 1] - high[..., 0]).clip(0) / (high[..., 1] - low[..., 0])
    if version > 1:  # mostly whether the IoU makes a match; its size still places the edges
        worth = 0.3 * worth + 0.7 / (1 + np.exp(15 * (SPAN_IOU - worth)))
    expected = worth @ chances
    start, end = chosen = spans[expected.argmax()]
    near = (abs(spans - chosen) <= 1).all(1)
    exact_start, exact_end = np.average(spans[near], 0, chances[near]).tolist()
    overlap = min(expected.max(), 0.999)
    evidence = [math.log(overlap / (1 - overlap)), logits[start, 1], logits[end - 1, 2]]
    evidence += [logits[start:end, 0].max(), math.log((end - start) / _USUAL_LENGTH)]
    return Candidate(exact_start, exact_end, tuple(map(float, evidence))), chosen
