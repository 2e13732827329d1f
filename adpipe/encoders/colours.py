"""`colours`: ten tiny RGB pictures a second, uint8 (steps, 9, 16, 3)."""

from adpipe.encoders.feature import Feature, each
from adpipe.encoders.shots import require_decoder
from adpipe.media.chunks import COLOUR_STEPS_A_SECOND, COLOUR_VIEW, ColourChunk, Needs
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows


def feature(settings: Settings) -> Feature:
    return Feature(
        "colours",
        {"picture": list(COLOUR_VIEW[:2]), "steps": COLOUR_STEPS_A_SECOND, "revision": 1},
        each(lambda chunk: FeatureRows(chunk.start_s, chunk.end_s, chunk.pictures)),
        (ColourChunk,),
        Needs(colours=True),
        method={"decoder": settings.decoder},
        prepare=lambda device: require_decoder(settings.decoder),
        cpu_s=0.001,
        stored_bytes=3500,
    )
