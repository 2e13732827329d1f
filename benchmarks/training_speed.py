"""Training's videos a second and its wait for data, with no Ray, decoder or download.

    python -m benchmarks.training_speed [--videos N] [--only NAME]...

Features are generated and weights are random, which is fine for timing. Networks have the papers'
sizes, and go through the real store, shards and `fit()`, on CUDA where there is one. The first
epoch, which warms the device up, is left out.
"""

import argparse
import tempfile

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


def stored_example(store, number, video):
    features, truth = video()
    refs = {name: FeatureRef(f"{number:024x}", name, "0") for name in features}
    for name, ref in refs.items():
        store.write(ref, features[name])
    return Example(str(number), truth, StoredVideo(store, f"{number:024x}", refs))


def measure(name, videos, device):
    video, build, on_cpu, on_gpu = CASES[name]
    videos = videos or (on_gpu if device == "cuda" else on_cpu)
    with tempfile.TemporaryDirectory() as folder:
        store = FeatureStore(Location.of(folder))
        examples = [stored_example(store, number, video) for number in range(videos)]
        training = Training(None, examples, (), store, TAGS, workers=LocalWorkers(Device(device)))
        objective, batch_size = build(training)
        seconds, fitted = timed(training.fit, name, objective, Schedule(EPOCHS, batch_size))
    other_s = seconds - sum(epoch.train_s for epoch in fitted.history)
    videos_per_s, waiting = speed(fitted.history[1:]).values()
    return [name, videos, f"{videos_per_s:.1f}", f"{waiting:.1%}", f"{other_s:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int)
    parser.add_argument("--only", action="append", choices=CASES)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"{torch.cuda.get_device_name()}, {hardware()}" if device == "cuda" else hardware())
    header = ["network", "videos", "videos a second", "waiting for data", "packing and saving, s"]
    print_table(header, [measure(n, arguments.videos, device) for n in arguments.only or CASES])


if __name__ == "__main__":
    main()
