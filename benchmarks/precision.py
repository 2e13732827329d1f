"""Measures what int8 costs: each network against its fp32 self, on real frames, sound and text.

    python -m benchmarks.precision DATA [--limit N] [--captions 40] [--speech-model NAME]

DATA holds ads/ and sponsors/. Pictures and sound come from the 720p ads, and text from the first
caption files of `dev`.
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from adpipe.encoders import FEATURES, get_feature
from adpipe.inputs.catalogs import list_catalog
from adpipe.inputs.matching import match_truth
from adpipe.inputs.truth_files import read_truth
from adpipe.media.captions import read_captions
from adpipe.media.chunks import SoundChunk
from adpipe.metrics.sponsors import score_sponsors
from adpipe.runners.machine import usable_cores
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.store.models import starter_model
from adpipe.tasks.sponsors.labelling import SponsorLabeller
from benchmarks.footage import ads_at_720p
from benchmarks.label_speed import word_agreement
from benchmarks.plain_label import SETTINGS, in_fp32, read_pictures, read_sound, transcribe

DEVICE = Device(threads=usable_cores())


def both_ways(feature, inputs):
    """The feature's rows for each input in int8, and in fp32."""
    with in_fp32():
        exact = feature.load(DEVICE)(inputs)
    return feature.load(DEVICE)(inputs), exact


def print_cosine(name, fast, exact):
    a, b = (
        np.concatenate([r.values for r in rows if len(r)], dtype="f4") for rows in (fast, exact)
    )
    a, b = (x.reshape(len(x), -1) for x in (a, b))
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    print(f"{name}: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}, {len(a)} rows")


def measure_pictures(ads):
    # `image` has no network, and those of `ocr` are not int8.
    features = [get_feature(name, SETTINGS) for name in FEATURES if name not in ("image", "ocr")]
    features = [feature for feature in features if feature.needs.views]
    views = {view for feature in features for view in feature.needs.views}
    shots = [read_pictures(ad, views)[0] for ad in ads]
    for feature in features:
        print_cosine(feature.name, *both_ways(feature, shots))


def measure_speech(ads, speech_model):
    """Against stock Whisper, ad by ad: where that one loops or writes out music, it shows."""
    encode = get_feature("transcript", Settings(speech_model=speech_model)).load(DEVICE)
    counts = []
    for ad in ads:
        sound = read_sound(ad)
        ours, stock = encode([SoundChunk(0, sound)])[0].text, transcribe(sound, beams=1).words
        counts.append(word_agreement([" ".join(ours)], [" ".join(stock)]))
        print("  {}: {} words shared, of our {} and stock fp32's {}".format(ad.name, *counts[-1]))
    shared, ours, stock = np.sum(counts, axis=0)
    print(f"transcript: {shared} words shared, of our {ours} and stock fp32's {stock}")


def dev_captions(data, count):
    with (
        tarfile.open(data / "sponsors/captions.tar.xz") as archive,
        tempfile.TemporaryDirectory() as scratch,
    ):
        members = (member for member in archive if "dev" in Path(member.name).parts)
        archive.extractall(scratch, members, filter="data")
        entries = list_catalog(Location.of(next(Path(scratch).rglob("dev")))).entries[:count]
        files = {entry.video_id: entry.captions.location for entry in entries}
        return {name: read_captions(file.read(), file.name) for name, file in files.items()}


def measure_text(data, count):
    captions = dev_captions(data, count)
    transcripts = get_feature("transcript", SETTINGS).load(DEVICE)(list(captions.values()))
    texts = both_ways(get_feature("text", SETTINGS), transcripts)
    print_cosine("text", *texts)
    truth = match_truth(read_truth(Location.of(data / "sponsors/dev.csv"), "sponsors"), captions)
    spans = {name: video.sponsors for name, video in truth.videos.items()}
    label = SponsorLabeller(starter_model("sponsors"), None, DEVICE)
    for precision, rows in zip(("int8", "fp32"), texts, strict=True):
        found = {
            name: label({"transcript": transcript, "text": text}).sponsors
            for name, transcript, text in zip(captions, transcripts, rows, strict=True)
        }
        mean_iou = score_sponsors(spans, found).mean_iou
        print(f"sponsors from {precision} text: mean_iou {mean_iou:.4f}, {len(spans)} videos")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, help="only this many ads")
    parser.add_argument("--captions", type=int, default=40, help="how many caption files")
    parser.add_argument("--speech-model", default=SETTINGS.speech_model, help="on our side")
    parser.add_argument("--only", choices=["pictures", "speech", "text"])
    arguments = parser.parse_args()
    ads = ads_at_720p(arguments.data)[: arguments.limit]
    if arguments.only in (None, "pictures"):
        measure_pictures(ads)
    if arguments.only in (None, "speech"):
        measure_speech(ads, arguments.speech_model)
    if arguments.only in (None, "text"):
        measure_text(arguments.data, arguments.captions)


if __name__ == "__main__":
    main()
