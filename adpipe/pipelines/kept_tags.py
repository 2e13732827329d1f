"""The tags of `--init`'s model that the new truth never uses: it says nothing of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adpipe.training.recipe import Model
from adpipe.truth import Truth
from adpipe.truth.vocabulary import distinct_tags, same_tag_key


def tags_to_train(truth: Truth, initial_tags: Sequence[str]) -> list[str]:
    """Training on any other would teach that it is absent from every video."""
    videos = truth.videos.values()
    used = {tag for video in videos for scene in video.scenes for tag in scene.tags}
    used.update(tag for video in videos for tag in video.tags)
    known = distinct_tags(initial_tags)
    return [tag for tag in truth.tags if tag in used or same_tag_key(tag) not in known]


def model_tags(
    truth: Truth, initial_tags: Sequence[str], is_given: bool, note: Callable[[str], None]
) -> list[str]:
    """The vocabulary if it `is_given`; otherwise the truth's tags, then the initial model's."""
    ours = distinct_tags(truth.tags)
    others = [tag for tag in initial_tags if same_tag_key(tag) not in ours]
    if others and is_given:
        note(f"--tags leaves out {len(others)} of the initial model's tags: {', '.join(others)}.")
    return truth.tags if is_given else truth.tags + others


def with_kept_tags(
    trained: Model[Any], initial: Model[Any], tags: Sequence[str], tag_weights: Sequence[str]
) -> Model[Any]:
    """A model of `tags`. The outputs of those that were not trained are the initial model's."""
    # Rows are counted through the trained model's tags, and on through the initial model's.
    rows = {same_tag_key(tag): row for row, tag in enumerate(initial.tags, len(trained.tags))}
    own = {tag: row for row, tag in enumerate(trained.tags)}
    chosen = [own[tag] if tag in own else rows[same_tag_key(tag)] for tag in tags]
    weights = dict(trained.weights)
    for name in weights.keys() & tag_weights:
        rest = weights[name].shape[1:]
        by_tag = [m.weights[name].reshape(-1, len(m.tags), *rest) for m in (trained, initial)]
        weights[name] = np.concatenate(by_tag, axis=1).take(chosen, axis=1).reshape(-1, *rest)
    return replace(trained, tags=tags, weights=weights)
