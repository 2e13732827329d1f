"""`probe`: a file's length, size and whether it has sound, as notes."""

from adpipe.encoders.feature import Feature, each
from adpipe.media.chunks import Needs, Probe
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

FACTS = ("duration_s", "width", "height", "has_audio")


def feature(settings: Settings) -> Feature:
    return Feature("probe", {"revision": 1}, each(_rows), (Probe,), Needs(probe=True), cpu_s=0.001)


def _rows(probe: Probe) -> FeatureRows:
    return FeatureRows(notes={name: getattr(probe, name) for name in FACTS})
