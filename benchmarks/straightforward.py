"""The pipeline that anyone would write first, for `extract_speed.py` to run beside adpipe's.

One process a core: `scenedetect.detect`, decord at 320x180, eager fp32 in batches of 8, and
librosa. `--tuned` adds channels-last and `torch.compile`. `--decode-only` is the floor.
"""

import argparse
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from adpipe.encoders.imagenet import INCEPTION, RESNET50
from adpipe.media.chunks import MEL, SAMPLE_RATE
from adpipe.runners.machine import usable_cores

BATCH = 8


@cache
def networks(tuned: bool) -> dict:
    import torch

    torch.set_num_threads(1)
    built = {network.name: network.build() for network in (RESNET50, INCEPTION)}
    if tuned:
        return {
            n: torch.compile(net.to(memory_format=torch.channels_last), options={"freezing": True})
            for n, net in built.items()
        }
    return built


def embed(network, pictures: np.ndarray, tuned: bool) -> np.ndarray:
    import torch

    # A shot's three keyframes are always a full batch, so the tuned network compiles once.
    with torch.no_grad():
        batches = torch.from_numpy(pictures).split(3 if tuned else BATCH)
        return torch.cat([network(batch) for batch in batches]).numpy()


def extract(video: Path, out: Path, tuned: bool) -> None:
    nets = networks(tuned)  # decord must be imported after torch
    import decord
    import librosa
    import scenedetect

    from adpipe.media.jpeg import encode_jpeg

    detector = scenedetect.AdaptiveDetector(3.5, min_scene_len=0.6, window_width=3)
    shots = scenedetect.detect(str(video), detector, start_in_scene=True)
    reader = decord.VideoReader(str(video), width=320, height=180, num_threads=1)
    spans = [(start.frame_num, min(end.frame_num, len(reader))) for start, end in shots]
    numbers = [n for first, after in spans for n in (first, (first + after) // 2, after - 1)]
    pictures = reader.get_batch(numbers).asnumpy()
    features = {
        name: embed(network, pictures, tuned).reshape(len(shots), 3, -1).mean(axis=1)
        for name, network in nets.items()
    }
    with warnings.catch_warnings(action="ignore"):
        sound, _ = librosa.load(video, sr=SAMPLE_RATE)
    mel = librosa.feature.melspectrogram(
        y=sound, sr=SAMPLE_RATE, n_fft=MEL.window, hop_length=MEL.hop, n_mels=MEL.bands
    )
    np.savez(
        out / video.name,
        times=[(start.seconds, end.seconds) for start, end in shots],
        image=np.frombuffer(b"".join(encode_jpeg(p, 90) for p in pictures[1::3]), np.uint8),
        mel=librosa.power_to_db(mel),
        **features,
    )


def decode_only(video: Path) -> None:
    import av

    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for packet in container.demux(container.streams.video[0], *container.streams.audio[:1]):
            packet.decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--tuned", action="store_true")
    parser.add_argument("--decode-only", action="store_true")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    os.environ["OMP_NUM_THREADS"] = "1"
    step = partial(extract, out=arguments.out, tuned=arguments.tuned)
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        largest_first = sorted(arguments.videos, key=lambda video: -video.stat().st_size)
        list(pool.map(decode_only if arguments.decode_only else step, largest_first))
