"""faster-whisper, set for speed on a CPU. speech_speed.py times this.

    python -m benchmarks.plain_speech MODEL VIDEO... --cores N [--word-times]

It is int8, greedy and batched, behind its voice detector, with a video on each core. It prints
the texts as JSON.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="a folder made by ctranslate2's converter")
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--cores", type=int, required=True)
    parser.add_argument("--word-times", action="store_true")
    arguments = parser.parse_args()
    workers = min(arguments.cores, len(arguments.videos))
    model = WhisperModel(
        arguments.model,
        "cpu",
        compute_type="int8",
        cpu_threads=arguments.cores // workers,
        num_workers=workers,
    )

    def text(video):
        segments, _ = BatchedInferencePipeline(model).transcribe(
            video, beam_size=1, word_timestamps=arguments.word_times
        )
        return " ".join(segment.text for segment in segments)

    with ThreadPoolExecutor(workers) as pool:
        print(json.dumps(list(pool.map(text, arguments.videos))))


if __name__ == "__main__":
    main()
