"""Training's videos a second and its wait for data, with no decoder or download.

    python -m benchmarks.training_speed [--videos N] [--only NAME]...
    python -m benchmarks.training_speed --workers 2

Features are generated and weights are random, which is fine for timing. Networks have the papers'
sizes, and go through the real store, shards and `fit()`, on CUDA where there is one. The first
epoch, which warms the device up, is left out.

With `--workers`, on Ray Train, every epoch counts. The frames go to a small network, whose quick
steps are harder to feed than the paper's.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from adpipe.inputs.video_truth import VideoTruth
from adpipe.media.jpeg import encode_jpeg
from adpipe.metrics.timeline import Scene, Span
from adpipe.models.model import Trained
from adpipe.models.sponsor_paper import Embedder
from adpipe.models.structuring import StructuringSettings
from adpipe.recipes.sponsor_paper import FrameObjective, PointerObjective
from adpipe.recipes.structuring import objective_of, stored_widths
from adpipe.runners.cluster import connected
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore, StoredVideo
from adpipe.store.location import Location
from adpipe.training.checkpoint import speed
from adpipe.training.fit import LocalWorkers
from adpipe.training.objective import Example, Schedule
from adpipe.training.training import Training
from benchmarks.measure import hardware, print_table, timed

EPOCHS = 3
TAGS = [f"tag {number}" for number in range(82)]
FROZEN = ("resnet50", "inception", "length")
HEADER = "network", "videos", "videos a second", "waiting for data"
rng = np.random.default_rng(0)


def rows_of(values, seconds):
    start_s = seconds * np.arange(len(values), dtype=float)
    return FeatureRows(start_s, start_s + seconds, values)


def vectors(count, *shape):
    return rng.random((count, *shape), np.float32).astype(np.float16)


def jpegs(count, height, width):
    blocks = rng.integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return np.array([encode_jpeg(blocks.repeat(8, 0).repeat(8, 1), 80)] * count, object)


def ad():
    """About 12 shots and 43 s, as the Tencent ads have; three shots a scene."""
    shots, shot_s = 3 * int(rng.integers(2, 7)), 3.6
    values = {name: vectors(shots, 2048) for name in ("resnet50", "inception")}
    values |= {"shots": jpegs(shots, 8, 8), "image": jpegs(shots, 224, 224)}
    values |= {"mel": vectors(shots, 64, 64)}
    edges = shot_s * np.arange(0, shots + 1, 3)
    scenes = map(lambda a, b: Scene(a, b, tuple(rng.choice(TAGS, 5))), edges, edges[1:])
    return {name: rows_of(v, shot_s) for name, v in values.items()}, VideoTruth(tuple(scenes))


def short_video():
    """`sponsor-frame` draws 15 frames from a video, however long it is."""
    return {"frames": rows_of(jpegs(15, 144, 256), 1)}, VideoTruth(sponsors=(Span(0, 5),))


def embedded_video():
    """5 to 15 minutes, as the ResNet's outputs."""
    frames = rows_of(vectors(int(rng.integers(300, 900)), 2048), 1)
    return {"frames": frames}, VideoTruth(sponsors=(Span(60, 90),))


class AlreadyEmbedded(Embedder):
    def __call__(self, frames):
        return frames.values


def submodel(name, features=None):
    def build(training):
        settings = StructuringSettings(**({"features": features} if features else {}))
        widths = stored_widths(training, settings.features)
        return objective_of(name, settings, TAGS, widths), settings.batch_size

    return build


def frame(training):
    return FrameObjective("resnet50", 144, 5, 10, 0.001, 0.1), 64


@dataclass(frozen=True)
class TracedFrames(FrameObjective):
    """Writes a 1 to `trace` for each step whose batch another process made, and else a 0."""

    trace: str

    def collate(self, items, rng):
        return super().collate(items, rng) | {"maker": np.array([os.getpid()])}

    def loss(self, network, batch):
        with open(self.trace, "a") as file:
            file.write(f"{batch['maker'].item() != os.getpid():d}")
        return super().loss(network, batch)


def small_frame(training):
    return TracedFrames("resnet10t", 64, 5, 10, 0.001, 0.1, f"{training.store.root}/trace"), 32


def pointer(training):
    embed = AlreadyEmbedded(Trained({"frame/head.weight": np.zeros((1, 2048))}), 144, "cpu")
    return PointerObjective(embed, 0.001, 0.1), 16


# Name -> a video, the objective with its batch size, and how many videos on a CPU and on a GPU.
CASES = {
    "boundary-frozen": (ad, submodel("boundary", FROZEN), 256, 2048),
    "segment-frozen": (ad, submodel("segment", FROZEN), 128, 2048),
    "tag-frozen": (ad, submodel("tag", FROZEN), 128, 2048),
    "boundary-end-to-end": (ad, submodel("boundary"), 8, 512),
    "sponsor-frame": (short_video, frame, 4, 512),
    "sponsor-pointer": (embedded_video, pointer, 4, 256),
}
ON_WORKERS = {
    "boundary-frozen": CASES["boundary-frozen"],
    "sponsor-frame, small": (short_video, small_frame, 64, 2048),
}


def stored_example(store, number, video):
    features, truth = video()
    refs = {name: FeatureRef(f"{number:024x}", name, "0") for name in features}
    for name, ref in refs.items():
        store.write(ref, features[name])
    return Example(str(number), truth, StoredVideo(store, f"{number:024x}", refs))


def fit(name, case, videos, workers):
    """Its first cells, its seconds, its epochs, and the trace if it left one."""
    video, build, on_cpu, on_gpu = case
    videos = videos or (on_gpu if workers.on_gpus else on_cpu)
    with tempfile.TemporaryDirectory() as folder:
        store, trace = FeatureStore(Location.of(folder)), Path(folder, "trace")
        examples = [stored_example(store, number, video) for number in range(videos)]
        training = Training(None, examples, (), store, TAGS, workers=workers)
        objective, batch_size = build(training)
        seconds, fitted = timed(training.fit, name, objective, Schedule(EPOCHS, batch_size))
        return [name, videos], seconds, fitted.history, trace.read_text() if trace.exists() else "0"


def paces(history):
    videos_per_s, waiting = speed(history).values()
    return f"{videos_per_s:.1f}", f"{waiting:.1%}"


def alone(names, videos, device):
    rows = []
    for name in names:
        cells, seconds, history, _ = fit(name, CASES[name], videos, LocalWorkers(Device(device)))
        other_s = seconds - sum(epoch.train_s for epoch in history)
        rows.append([*cells, *paces(history[1:]), f"{other_s:.1f}"])
    print_table([*HEADER, "packing and saving, s"], rows)


def together(count, videos, device):
    rows = []
    with connected():  # before Ray is imported, which reads its settings
        from adpipe.runners.ray_train import worker_group

        with worker_group(count, device, can_grow=False) as workers:
            for name, case in ON_WORKERS.items():
                cells, _, history, trace = fit(name, case, videos, workers)
                rows.append([*cells, *paces(history), f"{trace.count('1') / len(trace):.0%}"])
    print_table([*HEADER, "batches from Ray Data"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", action="append", choices=CASES)
    choice.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"{torch.cuda.get_device_name()}, {hardware()}" if device == "cuda" else hardware())
    if arguments.workers:
        together(arguments.workers, arguments.videos, device)
    else:
        alone(arguments.only or CASES, arguments.videos, device)


if __name__ == "__main__":
    main()
