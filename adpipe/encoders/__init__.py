"""One feature a file, and the runtimes that make them fast."""

from collections.abc import Iterable

from adpipe.encoders.feature import Feature
from adpipe.errors import InputError
from adpipe.lazy import resolve
from adpipe.settings import Settings

# Each is a function from Settings to a Feature.
FEATURES = {
    "probe": "adpipe.encoders.probe:feature",
    "shots": "adpipe.encoders.shots:feature",
    "resnet50": "adpipe.encoders.imagenet:resnet50",
    "inception": "adpipe.encoders.imagenet:inception",
    "image": "adpipe.encoders.image:feature",
    "mel": "adpipe.encoders.mel:feature",
    "loudness": "adpipe.encoders.loudness:feature",
    "ocr": "adpipe.encoders.ocr:feature",
    "frames": "adpipe.encoders.frames:feature",
    "siglip": "adpipe.encoders.siglip:feature",
    "closing": "adpipe.encoders.closing:feature",
    "dino": "adpipe.encoders.dino:feature",
    "colours": "adpipe.encoders.colours:feature",
    "prints": "adpipe.encoders.prints:feature",
    "transcript": "adpipe.encoders.transcript:feature",
    "text": "adpipe.encoders.text:feature",
}

_built: dict[tuple[str, ...], Feature] = {}


def get_feature(name: str, settings: Settings) -> Feature:
    if name not in FEATURES:
        raise InputError(f"unknown feature {name!r}; choose from {', '.join(FEATURES)}")
    key = name, *settings.feature_settings.values()
    if key not in _built:
        _built.setdefault(key, resolve(FEATURES[name])(settings))  # threads may race
    return _built[key]


def with_upstreams(names: Iterable[str], settings: Settings) -> list[Feature]:
    """The named features and those that they come from, each after its upstream."""
    ordered: dict[str, Feature] = {}
    for name in names:
        feature = get_feature(name, settings)
        if feature.upstream:
            ordered |= {up.name: up for up in with_upstreams([feature.upstream], settings)}
        ordered[name] = feature
    return list(ordered.values())
