"""`adpipe fetch`: downloads and prepares weights ahead of their first use."""

from collections.abc import Iterator, Sequence

from adpipe.encoders import weights, with_upstreams
from adpipe.pipelines.extract import default_features
from adpipe.pipelines.options import RunOptions
from adpipe.runners.local import local_device
from adpipe.store.location import Location

ZERO_SHOT = "zero-shot"  # not a feature: the text tower that embeds a user's own tags


def fetch(names: Sequence[str], options: RunOptions, mirror: Location | None) -> Iterator[str]:
    """Yields the name of each thing that is ready."""
    from adpipe.stages.label_scenes import prepare_zero_shot

    names = names or [*default_features(), "resnet50", "inception", "mel", ZERO_SHOT]
    features = with_upstreams((n for n in names if n != ZERO_SHOT), options.feature_settings)
    device = local_device(options.device)
    for feature in features:
        feature.prepare(device)
        yield feature.name
    if ZERO_SHOT in names:
        prepare_zero_shot()
        yield ZERO_SHOT
    if mirror:
        weights.copy_to_mirror(mirror)
