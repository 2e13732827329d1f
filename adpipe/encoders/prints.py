"""`prints`: ten tiny grey pictures a second, uint8 (steps, 24, 40), that tell footage apart."""

from adpipe.encoders.feature import Feature, each
from adpipe.encoders.shots import require_decoder
from adpipe.media.chunks import PRINT_VIEW, PRINTS_A_CHUNK, PRINTS_A_SECOND, Needs, PrintChunk
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows


def feature(settings: Settings) -> Feature:
    return Feature(
        "prints",
        {"picture": list(PRINT_VIEW[:2]), "steps": PRINTS_A_SECOND, "revision": 1},
        each(lambda chunk: FeatureRows(chunk.start_s, chunk.end_s, chunk.pictures)),
        (PrintChunk,),
        Needs(prints=True),
        method={"decoder": settings.decoder, "part": PRINTS_A_CHUNK},  # read a part at a time
        prepare=lambda device: require_decoder(settings.decoder),
        cpu_s=0.001,
        stored_bytes=7000,
    )
