"""The sponsor paper's two recipes, on videos spliced from the ads. The figures are synthetic.

    python -m benchmarks.sponsor_paper DATA [--work DIR]

Each video is a host with one insert at a random place. Training, validation and test videos are
spliced from different ads. There are two sets, each with one difference to learn:

banner   Hosts and inserts are cut from the same footage. A coloured offer banner is drawn on 70% of
         an insert's frames and on 5% of a host's, so that no frame decides alone.
content  Nothing is drawn. Inserts are the ads' product shots and logo or offer cards, and hosts
         are their other scenes. (The scenes' tags are model-labelled.)
"""

import argparse
import json
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from adpipe.cli.progress import TrainProgress
from adpipe.cli.text import print_table
from adpipe.inputs.catalogs import list_catalog
from adpipe.media.jpeg import decode_jpegs
from adpipe.metrics.timeline import Span, iou
from adpipe.pipelines.extract import stored_videos
from adpipe.pipelines.train import train
from adpipe.pipelines.train_request import split_flags
from adpipe.settings import Settings

INSERT_TAGS = {"推广页", "商品展示"}
VIDEOS = {"train": 80, "validation": 12, "test": 30}
SIDE_OF_AD = ("train", "test", "train", "validation", "train", "test", "train", "train")  # in turn
HOST_S, INSERT_S, LONGEST_CLIP_S = (20, 41), (5, 13), 5
BANNER_CHANCE = {False: 0.05, True: 0.7}  # by whether the frame is an insert's
SMALL = ("picture_height=36", "sponsored_frames=3", "other_frames=6", "backbone_batch_size=32")
RECIPES = {
    "sponsor-frame": (*SMALL, "epochs=9"),
    "sponsor-pointer": (*SMALL, "backbone_epochs=9", "rate_factors=0.1", "batch_size=8"),
}


def material(data, store):
    """(side, is an insert) -> scenes, each as its JPEGs at one a second."""
    settings = Settings.of(
        catalog=data / "ads/videos", store=store, features=["frames"], runner="local"
    )
    ads = stored_videos(list_catalog(settings.catalog).entries, settings)
    truth = json.loads((data / "ads/truth.json").read_text("utf-8"))
    scenes = {(side, is_insert): [] for side in VIDEOS for is_insert in (False, True)}
    for number, name in enumerate(sorted(truth)):
        frames, side = ads[name].read("frames"), SIDE_OF_AD[number % len(SIDE_OF_AD)]
        for scene in truth[name]["annotations"]:
            first, after = np.searchsorted(frames.start_s, scene["segment"])
            if after > first:
                is_insert = bool(INSERT_TAGS.intersection(scene["labels"]))
                scenes[side, is_insert].append(frames.values[first:after])
    return scenes


def footage(scenes, seconds, rng):
    jpegs = []
    while len(jpegs) < seconds:
        scene = scenes[rng.integers(len(scenes))]
        start = rng.integers(max(len(scene) - LONGEST_CLIP_S, 0) + 1)
        jpegs += list(scene[start : start + LONGEST_CLIP_S])
    return decode_jpegs(jpegs[:seconds])


def content(scenes, side, is_insert, seconds, rng):
    return footage(scenes[side, is_insert], seconds, rng)


def banner(scenes, side, is_insert, seconds, rng):
    pictures = footage(scenes[side, False] + scenes[side, True], seconds, rng)
    for picture in pictures:
        if rng.random() < BANNER_CHANCE[is_insert]:
            left, top = int(rng.integers(8, 60)), int(rng.integers(70, 100))
            colour = rng.permutation([230, 20, rng.integers(256)]).tolist()
            cv2.rectangle(picture, (left, top), (left + 188, top + 38), colour, -1)
            offer = f"SAVE {rng.integers(10, 60)}%"
            cv2.putText(picture, offer, (left + 14, top + 29), 0, 1, (255, 255, 255), 2)
    return pictures


def write_video(path, pictures):
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "threads": "1"}
        stream = container.add_stream("libx264", rate=1, options=options)
        stream.height, stream.width = pictures.shape[1:3]
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def splice(scenes, pictures, work):
    """Writes videos/ and truth.csv. Returns the test videos' inserts and lengths."""
    rng, rows, tests = np.random.default_rng(0), ["video,start,end,split"], []
    (work / "videos").mkdir(parents=True, exist_ok=True)
    for side, count in VIDEOS.items():
        for number in range(count):
            host = pictures(scenes, side, False, rng.integers(*HOST_S), rng)
            insert = pictures(scenes, side, True, rng.integers(*INSERT_S), rng)
            at, name = int(rng.integers(len(host) + 1)), f"{side}-{number:03d}.mp4"
            write_video(work / "videos" / name, np.concatenate([host[:at], insert, host[at:]]))
            rows.append(f"{name},{at},{at + len(insert)},{side}")
            if side == "test":
                tests.append((Span(at, at + len(insert)), len(host) + len(insert)))
    (work / "truth.csv").write_text("\n".join(rows))
    return tests


def blind_rows(tests):
    """What can be had without looking at the pictures."""
    ious = [iou(span, Span(0, length)) for span, length in tests]
    share = sum(span.end_s - span.start_s for span, _ in tests) / sum(n for _, n in tests)
    return [
        ["no frame is sponsored", 0.0, 0.0, 1 - share],
        ["every frame is", float(np.mean(ious)), float(np.median(ious)), share],
    ]


def trained_rows(store, work):
    flags = {"catalog": work / "videos", "truth": work / "truth.csv", "store": store}
    for recipe, pairs in RECIPES.items():
        asked = split_flags(**flags, recipe=recipe, out=work / recipe, pairs=pairs, runner="local")
        test = train(*asked, None, TrainProgress()).metrics["test"]
        yield [recipe, test["frame_mean_iou"], test["frame_median_iou"], test["frame_accuracy"]]


def main(data, work):
    store = work / "store"
    scenes = material(data, store)
    for pictures in (banner, content):
        folder = work / pictures.__name__
        rows = [*blind_rows(splice(scenes, pictures, folder)), *trained_rows(store, folder)]
        print(f"## Synthetic sponsors, {folder.name}: one split, small pictures", flush=True)
        print_table([f"{VIDEOS['test']} videos", "mean IoU", "median IoU", "frame accuracy"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "adpipe-spliced"))
    main(**vars(parser.parse_args()))
