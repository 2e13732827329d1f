"""Wrote stored.tar.xz, with adpipe 0.1.0, from generated inputs. It runs with no other release.

    python -m tests.format_1.make

Tables and indexes hold absolute paths, so the archive is made, and unpacked, at ROOT.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import timm
import torch
from tests.sponsors.passages import READ, TALK

import adpipe
from adpipe.store.location import Location
from adpipe.store.models import ModelFolder
from tests.videos import make_video

ROOT = Path("/tmp/adpipe-format-1")
SMALL = ["hidden=2", "features=resnet50,length", "validation_share=0"]
FRAMES = ["backbone=backbone", "picture_height=32", "backbone_batch_size=8"]
RECIPES = {
    "scenes": [],
    "boundary-tag": SMALL,
    "segment-tag": SMALL,
    "segment": ["hidden=4", "picture_size=16", "epochs=2"],
    "boundary-segment-tag": SMALL,
    "sponsors": ["members=1", "hidden=8", "epochs=40"],
    "sponsor-frame": [*FRAMES, "epochs=3", "other_frames=1"],
    "sponsor-pointer": [*FRAMES, "backbone_epochs=1", "epochs=1"],
}
LARGE = 2000  # values in an array


def run(*arguments):
    command = [sys.executable, "-m", "adpipe", *arguments, "--runner", "local"]
    subprocess.run(command, check=True, cwd=ROOT)


def write_captions(path, passages):
    cues = [
        f"{n + 1}\n00:00:{12 * n:02},000 --> 00:00:{12 * n + 12:02},000\n{text}\n"
        for n, text in enumerate(passages)
    ]
    path.write_text("\n".join(cues))


def write_inputs():
    videos = ROOT / "videos"
    videos.mkdir(parents=True)
    scenes, sponsors = {}, ["video,start,end"]
    for seed in range(3):
        name = f"clip-{seed}"
        make_video(videos / f"{name}.mp4", [12.0] * 4, (64, 36), 4, audio=False, seed=seed)
        write_captions(videos / f"{name}.en.srt", [*TALK[: seed + 1], READ, *TALK[seed + 1 :]])
        day, night = {"segment": [0, 24], "labels": ["day"]}, {"segment": [24, 48]}
        scenes[f"{name}.mp4"] = {"annotations": [day, night | {"labels": ["night"]}]}
        sponsors.append(f"{name},{12 * seed + 12},{12 * seed + 24}")
    make_video(videos / "two-parts.mp4", [1.0] * 34, (32, 32), 8, audio=False)
    make_video(videos / "sound.mp4", [1.0, 1.0], (32, 32), 8)
    write_captions(videos / "Talk [dQw4w9WgXcQ].en.srt", [TALK[0], READ, TALK[1]])
    (videos / "broken.mp4").write_text("not a video")
    for file in videos.iterdir():
        os.utime(file, (1_700_000_000, 1_700_000_000))  # tar keeps whole seconds exactly
    (ROOT / "scenes.json").write_text(json.dumps(scenes))
    (ROOT / "sponsors.csv").write_text("\n".join(sponsors))
    (ROOT / "brands.txt").write_text("NordVPN\n")
    torch.manual_seed(0)
    network = timm.create_model("test_resnet")
    timm.models._hub.save_for_hf(network, ROOT / "backbone", safe_serialization=True)


def shrink(folder):
    """Each large array repeats its first values, so that the archive is small."""
    model = ModelFolder.open(Location.of(folder))
    weights = {
        name: np.resize(array.ravel()[:997], array.shape) if array.size > LARGE else array
        for name, array in model.weights().items()
    }
    ModelFolder.save(model.location, model.card, weights)


def main():
    assert adpipe.__version__ == "0.1.0"
    shutil.rmtree(ROOT, ignore_errors=True)
    write_inputs()
    for recipe, settings in RECIPES.items():
        task = "sponsors" if "sponsor" in recipe else "scenes"
        truth = "sponsors.csv" if task == "sponsors" else "scenes.json"
        places = ["--store", "work", "--out"]
        flags = [word for pair in settings for word in ("--set", pair)]
        run("train", recipe, "videos", "--truth", truth, *places, f"models/{recipe}", *flags)
        if recipe in ("segment", "sponsor-frame", "sponsor-pointer"):
            shrink(ROOT / "models" / recipe)
        model = ["--model", f"models/{recipe}", "--tasks", task, "--include", "clip-*"]
        run("label", "videos", *places, f"answers/{recipe}", *model)
    model = ["--model", "models/sponsors", "--brands", "brands.txt"]
    run("label", "videos", "--out", "tables", *model)
    run("extract", "videos", "--store", "tables/_store", "--features", "mel", "--include", "sound*")
    for folder in ("work", "backbone"):
        shutil.rmtree(ROOT / folder)
    with tarfile.open(Path(__file__).with_name("stored.tar.xz"), "w:xz", preset=9) as archive:
        archive.add(ROOT, ".")


if __name__ == "__main__":
    main()
