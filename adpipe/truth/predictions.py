"""A model's answers, from tables or from a file, in the form that the metrics take."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from adpipe.metrics.scenes import SceneGuesses
from adpipe.metrics.timeline import Spans
from adpipe.store.rows import Sponsor
from adpipe.truth.vocabulary import same_tag_key

SELECTED_SCORE = 0.5  # for a scene submission, which does not say what is selected


@dataclass(frozen=True)
class ScenePredictions:
    """`guesses` numbers its videos by `video_ids`, and its tags by `tags`."""

    video_ids: list[str]
    tags: list[str]
    guesses: SceneGuesses

    def renumbered(self, video_ids: Sequence[str], tags: Sequence[str]) -> SceneGuesses:
        """The guesses about these videos and tags, whatever the tags' language."""
        video = _new_numbers(self.video_ids, video_ids)
        tag = _new_numbers([*map(same_tag_key, self.tags)], [*map(same_tag_key, tags)])
        old = self.guesses
        segments = Spans(video[old.segments.video], old.segments.start_s, old.segments.end_s)
        tagged = Spans(video[old.tagged.video], old.tagged.start_s, old.tagged.end_s)
        kept = (tagged.video >= 0) & (tag[old.tag] >= 0)
        return SceneGuesses(
            segments[segments.video >= 0],
            tagged[kept],
            tag[old.tag[kept]],
            old.score[kept],
            old.selected[kept],
        )


@dataclass(frozen=True)
class SponsorPredictions:
    rows: dict[str, list[Sponsor]]  # has every labelled video, even one with no row
    durations_s: dict[str, float] = field(default_factory=dict)


def _new_numbers(old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(new)}
    return np.array([numbers.get(name, -1) for name in old], dtype=np.int64)
