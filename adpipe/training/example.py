"""One video to learn from."""

from collections.abc import Iterable
from dataclasses import dataclass

from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import StoredVideo
from adpipe.training.fingerprint import fingerprint
from adpipe.truth.records import VideoTruth


@dataclass(frozen=True)
class Example:
    """Small enough to hold for every video of a catalog: features are read on demand."""

    video_id: str
    truth: VideoTruth
    video: StoredVideo

    def read(self, feature: str) -> FeatureRows:
        """Reads the store at each call. No rows for a feature that the video lacks."""
        return self.video.read(feature)

    def features(self) -> dict[str, FeatureRows]:
        """All that a predictor takes."""
        return {name: self.read(name) for name in self.video.refs}

    def key(self, features: Iterable[str]) -> str:
        """Changes with the video, its truth, or the definition of one of these features."""
        refs = [self.video.refs.get(name) for name in features]
        truth = self.truth
        return fingerprint(self.video.content_hash, refs, truth.scenes, truth.sponsors, truth.tags)
