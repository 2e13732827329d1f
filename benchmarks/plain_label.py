"""adpipe's starter models, run the way one would first write it. label_speed.py times this.

    python -m benchmarks.plain_label VIDEO... --out FILE [--beams 1]

One process a core. Each network runs in eager fp32, in batches of 8. Each video is decoded three
times: by PySceneDetect for its shots, for its pictures, and for its sound, all of which goes
through the Whisper pipeline of transformers. It looks for no repeats.
"""

import argparse
import json
import os
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, partial, reduce
from multiprocessing import get_context
from operator import or_
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import librosa
import numpy as np
import scenedetect

from adpipe.encoders import get_feature
from adpipe.media import chunks
from adpipe.media.captions.timing import timed_words
from adpipe.media.sound import levels_of
from adpipe.runners.machine import usable_cores
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import pretrained
from adpipe.settings import Settings
from adpipe.stages.keys import keys_of
from adpipe.tasks import all_tasks

BATCH = 8
SETTINGS = Settings()


class Eager:
    """Stands where adpipe's int8 runtime would."""

    def __init__(self, network, device):
        self.module = network.build().eval()

    def __call__(self, *inputs):
        import torch

        tensors = [torch.from_numpy(np.stack(list(items))).split(BATCH) for items in inputs]
        with torch.inference_mode():
            return torch.cat([self.module(*batch) for batch in zip(*tensors, strict=True)]).numpy()


@contextmanager
def in_fp32():
    """Within this, features load their networks as they are built."""
    with (
        patch("adpipe.encoders.shots.load_network", Eager),
        patch("adpipe.encoders.siglip.load_network", Eager),
        patch("adpipe.encoders.text.load_network", Eager),
    ):
        yield


def read_pictures(path, views):
    """The shots with their keyframes, and the tiny pictures of the feature `colours`."""
    capture = cv2.VideoCapture(str(path))
    fps = capture.get(cv2.CAP_PROP_FPS)
    detector = scenedetect.AdaptiveDetector(3.5, round(0.6 * fps), window_width=3)
    spans = scenedetect.detect(str(path), detector, start_in_scene=True)
    edges = np.array([(start.frame_num, end.frame_num) for start, end in spans])
    wanted = np.column_stack([edges[:, 0], edges.sum(axis=1) // 2, edges[:, 1] - 1])
    kept, tiny, number = {}, {}, 0
    while capture.grab():
        step = int(number / fps * chunks.COLOUR_STEPS_A_SECOND + 1e-3)
        if number in wanted or step not in tiny:
            frame = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
            small = cv2.resize(frame, chunks.COLOUR_VIEW[:2], interpolation=cv2.INTER_NEAREST_EXACT)
            tiny.setdefault(step, (number / fps, small))
            if number in wanted:
                kept[number] = frame
        number += 1
    shots = [[kept[min(n, max(kept))] for n in numbers] for numbers in wanted]
    keyframes = {view: np.array([resized(shot, view) for shot in shots]) for view in views}
    start_s, pictures = map(np.array, zip(*tiny.values(), strict=True))
    return [
        chunks.ShotChunk(*(edges / fps).T, [b""] * len(shots), keyframes),
        chunks.ColourChunk(start_s, np.append(start_s[1:], number / fps), pictures),
    ]


def resized(shot, view):
    frames = shot[1:2] if view.middle_only else shot
    return [cv2.resize(frame, view[:2], interpolation=cv2.INTER_AREA) for frame in frames]


def read_sound(path):
    resampler = av.AudioResampler("flt", "mono", chunks.SAMPLE_RATE)
    with av.open(str(path)) as container:
        frames = container.decode(audio=0) if container.streams.audio else ()
        blocks = [new.to_ndarray()[0] for frame in frames for new in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def with_mel(shots, sound):
    window, hop, bands, steps = chunks.MEL
    rate = chunks.SAMPLE_RATE
    sound = librosa.util.fix_length(sound, size=round(shots.end_s[-1] * rate))
    power = librosa.feature.melspectrogram(
        y=sound, sr=rate, n_fft=window, hop_length=hop, n_mels=bands
    )
    decibels = librosa.power_to_db(power, amin=1e-8, top_db=None)
    parts = np.split(decibels, (shots.start_s[1:] * rate / hop).astype(int), axis=1)
    mel = [cv2.resize(part, (steps, bands), interpolation=cv2.INTER_AREA) for part in parts]
    return replace(shots, mel=np.array(mel, np.float16))


@cache
def whisper():
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = str(pretrained(SETTINGS.speech_model))
    return transformers.pipeline("automatic-speech-recognition", folder, device="cpu")


def transcribe(sound, beams):
    cues = []
    if len(sound):
        heard = whisper()(sound, return_timestamps=True, generate_kwargs={"num_beams": beams})
        end_s = len(sound) / chunks.SAMPLE_RATE
        cues = [
            (line["timestamp"][0] or 0.0, line["timestamp"][1] or end_s, line["text"])
            for line in heard["chunks"]
            if line["text"].strip()
        ]
    return chunks.WordChunk(*timed_words(sorted(cues)), None, "speech")


@cache
def models():
    """The starters' features, their encoders, and a labeller for each task."""
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    tasks = [task for task in all_tasks() if not task.needs_catalog]
    settings = Settings(models={task.name: task.starter() for task in tasks})
    names = keys_of(settings).feature_names(settings.models)
    features = [get_feature(name, settings) for name in names]
    with in_fp32():
        encoders = [feature.load(Device()) for feature in features]
        labellers = [task.labeller(settings, Device()) for task in tasks]
    return features, encoders, labellers


def label(path, beams):
    features, encoders, labellers = models()
    needs = reduce(or_, (feature.needs for feature in features))
    (shots, colours), sound = read_pictures(path, needs.views), read_sound(path)
    decoded = [
        chunks.Probe(shots.end_s[-1], None, None, has_audio=bool(len(sound))),
        with_mel(shots, sound) if needs.mel else shots,
        colours,
        chunks.LevelChunk(levels_of(sound)),
        transcribe(sound, beams),
    ]
    rows = {}
    for feature, encode in zip(features, encoders, strict=True):
        sources = [chunk for chunk in decoded if isinstance(chunk, feature.reads)]
        [rows[feature.name]] = encode(sources if feature.reads else [rows[feature.upstream]])
    return reduce(or_, (asdict(labeller(rows)) for labeller in labellers))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--out", required=True, type=Path, help="JSON: each video's rows")
    parser.add_argument("--beams", type=int, default=1, help="Whisper's; adpipe uses 1")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with get_context("spawn").Pool(min(usable_cores(), len(arguments.videos))) as pool:
        results = pool.map(partial(label, beams=arguments.beams), arguments.videos, chunksize=1)
    names = [video.name for video in arguments.videos]
    arguments.out.write_text(json.dumps(dict(zip(names, results, strict=True))))


if __name__ == "__main__":
    main()
