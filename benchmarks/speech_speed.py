"""Times `adpipe extract --features transcript` beside faster-whisper, on ads and on talk.

    pip install --no-deps --target PEERS faster-whisper ctranslate2
    PYTHONPATH=PEERS python -m benchmarks.speech_speed DATA [--limit N]

The extra `ocr` has the rest of what faster-whisper needs. DATA holds ads/speed.txt and
programmes/videos. Both sides run the same Whisper weights. Times are of the whole command, with
the weights prepared and the store empty. plain_speech.py is the other side.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import av
from ctranslate2.converters import TransformersConverter

import adpipe
from adpipe.runners.machine import usable_cores
from adpipe.runtimes.weights import pretrained
from adpipe.settings import Settings
from benchmarks.footage import ads_at_720p
from benchmarks.label_speed import word_agreement
from benchmarks.measure import ADPIPE, hardware, measure, print_table


def sound_s(video):
    with av.open(str(video)) as container:
        return container.duration / av.time_base if container.streams.audio else 0


def extract(catalog, store):
    options = "--features", "transcript", "--device", "cpu", "--runner", "local"
    return measure(*ADPIPE, "extract", catalog, "--store", store, *options)


def compare(name, videos, model, scratch):
    """A row for each side."""
    manifest, store = scratch / f"{name}.txt", scratch / name
    manifest.write_text("\n".join(map(str, videos)))
    ours = extract(manifest, store)
    texts = [" ".join(adpipe.features(store, video, "transcript").text) for video in videos]
    peer = (
        sys.executable,
        "-m",
        "benchmarks.plain_speech",
        model,
        *videos,
        "--cores",
        usable_cores(),
    )
    sides = {
        "adpipe": ours,
        "faster-whisper": measure(*peer, "--word-times"),
        "faster-whisper, no word times": measure(*peer),
    }
    for side, run in sides.items():
        shared, _, words = word_agreement(texts, texts if run is ours else json.loads(run.output))
        yield [
            f"{name}, {sum(map(sound_s, videos)):.0f} s",
            side,
            f"{run.seconds:.1f}",
            f"{run.cpu_s:.1f}",
            f"{run.seconds / ours.seconds:.2f}",
            words,
            f"{shared / max(words, 1):.0%}",
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, help="only this many videos of each kind")
    arguments = parser.parse_args()
    programmes = filter(sound_s, (arguments.data / "programmes/videos").resolve().iterdir())
    talk = sorted(programmes, key=sound_s)[: arguments.limit][::-1]  # so that cores end together
    kinds = {"ads": ads_at_720p(arguments.data)[: arguments.limit], "talk": talk}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        extract(kinds["ads"][0], scratch / "first")  # prepares and compiles the networks
        converter = TransformersConverter(
            str(pretrained(Settings().speech_model)), copy_files=["tokenizer.json"]
        )
        model = converter.convert(str(scratch / "model"), quantization="int8")
        rows = [row for kind in kinds.items() for row in compare(*kind, model, scratch)]
    print(hardware())
    header = (
        "Input",
        "Side",
        "Seconds",
        "CPU s",
        "Times adpipe's",
        "Words",
        "Also adpipe's, in order",
    )
    print_table(list(header), rows)


if __name__ == "__main__":
    main()
