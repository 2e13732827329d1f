"""How far two models mark the same seconds."""

from dataclasses import dataclass

import numpy as np

from adpipe.metrics.timeline import Spans, covered_s


@dataclass(frozen=True)
class Marked:
    """Seconds in each video that the old model marks, that the new one does, and that both do."""

    old_s: np.ndarray
    new_s: np.ndarray
    both_s: np.ndarray

    def __add__(self, other: "Marked") -> "Marked":
        return Marked(
            self.old_s + other.old_s, self.new_s + other.new_s, self.both_s + other.both_s
        )

    @property
    def disputed_s(self) -> np.ndarray:
        return (self.old_s + self.new_s - 2 * self.both_s).round(3)

    @property
    def agreement_by_video(self) -> np.ndarray:
        """The IoU of the marked seconds; 1 where neither model marks any."""
        return 1 - self.disputed_s / np.maximum(self.disputed_s + self.both_s, 1e-9)

    @property
    def agreement(self) -> float:
        disputed_s = float(self.disputed_s.sum())
        return 1 - disputed_s / max(disputed_s + float(self.both_s.sum()), 1e-9)


def marked(old: Spans, new: Spans, video_count: int) -> Marked:
    """Neither model's spans overlap each other."""

    def by_video(spans: Spans, seconds: np.ndarray) -> np.ndarray:
        return np.bincount(spans.video, seconds, minlength=video_count).astype(float)

    return Marked(
        by_video(old, old.end_s - old.start_s),
        by_video(new, new.end_s - new.start_s),
        by_video(new, covered_s(new, old.ordered())),
    )
