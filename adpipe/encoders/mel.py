"""`mel`: a shot's mel spectrogram in decibels, (bands, steps). Silence where there is no sound."""

from functools import cache
from pathlib import Path

import numpy as np

from adpipe.encoders.feature import Feature, each
from adpipe.encoders.shots import shot_rows
from adpipe.media.chunks import MEL, SAMPLE_RATE, Needs, ShotChunk
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import prepared
from adpipe.settings import Settings


def feature(settings: Settings) -> Feature:
    return Feature(
        "mel",
        {"sample_rate": SAMPLE_RATE, **MEL._asdict(), "revision": 1},
        each(lambda chunk: shot_rows(chunk, chunk.mel)),
        (ShotChunk,),
        Needs(shots=True, mel=True),
        upstream="shots",
        prepare=_prepare,
        cpu_s=0.002,
        stored_bytes=4500,
    )


@cache
def mel_filters(window: int = MEL.window, bands: int = MEL.bands) -> np.ndarray:
    """librosa's filter bank, kept on disk because importing it costs each worker a second."""

    def build(folder: Path) -> None:
        import librosa

        filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=window, n_mels=bands)
        np.save(folder / "filters.npy", filters)

    return np.load(prepared(f"mel-{SAMPLE_RATE}-{window}-{bands}", build) / "filters.npy")


def _prepare(device: Device) -> None:
    mel_filters()
