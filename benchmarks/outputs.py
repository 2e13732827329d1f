"""Times `adpipe report`, each export and a lookup in `adpipe serve`, on generated tables.

    python -m benchmarks.outputs [--videos 5000 50000] [--scratch DIR] [--browser chromium]
                                 [--words 108] [--report-only]

Each video is a 36 s ad: 18 shots, 6 scenes with 25 candidate tags each, 108 spoken words (by Zipf's
law, of 100,000), and in one video of three an ad. Times are of the whole command. The videos share
64 sets of thumbnails, so reading those is faster than in a real store. A step in the pages is also
timed by the processor time of all the browser's processes. 50,000 videos need 3 GB of
scratch.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import quote_plus

import psutil

from adpipe.outputs.exports import FORMATS
from benchmarks.measure import ADPIPE, measure, timed

LENGTH_S, SHOTS, SCENES, TAGS, WORDS_A_LINE = 36.0, 18, 6, 25, 9
VOCABULARY, BRANDS = 100_000, 2000
THUMBNAIL_SETS = 64
LOOKUPS = 2000


def youtube_id(number):
    return f"v{number:010}"


def generate(root, count, words):
    """Runs in a process of its own: a child's peak memory would start from this one's."""
    import cv2
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from adpipe.media.jpeg import encode_jpeg
    from adpipe.store.feature_rows import FeatureRows
    from adpipe.store.features import FeatureRef
    from adpipe.store.location import Location
    from adpipe.store.tables import SHARDS, new_marker, shard_of
    from adpipe.tasks.tables import open_tables

    rng = np.random.default_rng(0)
    tables, remembered = open_tables(Location.of(root)), new_marker("/videos")
    tables.remember(remembered)
    for number in range(THUMBNAIL_SETS):
        pictures = rng.integers(0, 256, (SHOTS, 7, 12, 3), np.uint8)
        jpegs = [encode_jpeg(cv2.resize(picture, (256, 144)), 75) for picture in pictures]
        rows = FeatureRows(np.zeros(SHOTS), np.zeros(SHOTS), np.array(jpegs, object))
        tables.store(remembered).write(FeatureRef(f"{number:08x}", "shots", "0"), rows)

    def tiled(ids, spans, index=None, repeat=1):
        place = np.tile(np.repeat(np.arange(spans), repeat), len(ids))
        times = {"start_s": place * LENGTH_S / spans, "end_s": (place + 1) * LENGTH_S / spans}
        return {"video_id": np.repeat(ids, spans * repeat), index: place, **times}

    vocabulary, lines = pa.array([f"w{rank}" for rank in range(VOCABULARY)]), words // WORDS_A_LINE

    def sentences(count):
        ranks = (VOCABULARY ** rng.random(count * WORDS_A_LINE)).astype(int)
        offsets = np.arange(count + 1, dtype=np.int32) * WORDS_A_LINE
        return pc.binary_join(pa.ListArray.from_arrays(offsets, vocabulary.take(ranks)), " ")

    every_id = np.array([f"ad {n} [{youtube_id(n)}].mp4" for n in range(count)], object)
    shards = np.array([shard_of(video_id) for video_id in every_id])
    for shard in range(SHARDS):
        numbers = np.flatnonzero(shards == shard)
        ids, sponsored = every_id[numbers], every_id[numbers[numbers % 3 == 0]]
        scores = 0.01 + 0.99 * rng.random(len(ids) * SCENES * TAGS) ** 4
        ads = {
            "video_id": sponsored, "start_s": 9.0, "end_s": 15.0, "score": 0.9, "selected": True,
            "text": sentences(len(sponsored)), "category": "sponsor", "form": "read",
            "brand": [f"Brand {n}" for n in rng.integers(0, BRANDS, len(sponsored))],
            "code": [f"CODE{n}" for n in rng.integers(0, count, len(sponsored))],
        }  # fmt: skip
        columns = {
            "videos": {
                "video_id": ids, "uri": "/videos/" + ids, "status": "ok", "duration_s": LENGTH_S,
                "width": 1280, "height": 720, "sponsor_status": "checked", "shots_key": "0",
                "content_hash": [f"{n % THUMBNAIL_SETS:08x}" for n in numbers],
            },
            "shots": tiled(ids, SHOTS, "shot_index"),
            "segments": tiled(ids, SCENES, "segment_index") | {"score": scores[::TAGS] ** 0.25},
            "tags": tiled(ids, SCENES, "segment_index", TAGS) | {
                "tag": [f"tag {n}" for n in range(TAGS)] * (len(ids) * SCENES),
                "score": scores, "selected": scores > 0.5, "source": "trained",
            },
            "sponsors": ads,
            "promotions": ads,
            "transcripts": tiled(ids, lines) | {"text": sentences(len(ids) * lines)},
        }  # fmt: skip
        for name, given in columns.items():
            values = [given.get(column) for column in tables.schemas[name].names]
            length = len(given["video_id"])
            whole = list | np.ndarray | pa.Array
            arrays = [v if isinstance(v, whole) else [v] * length for v in values]
            path = Path(tables.file(name, shard).url)
            path.parent.mkdir(exist_ok=True)
            pq.write_table(pa.table(arrays, schema=tables.schemas[name]), path, compression="zstd")


def time_command(out, *arguments):
    run = measure(*ADPIPE, *arguments, "--out", out)
    files = [path for path in (out, *out.rglob("*")) if path.is_file()]
    written = sum(path.stat().st_size for path in files)
    peak_mb = run.peak_bytes / 1e6
    times = f"{run.seconds:.1f} s, {run.cpu_s:.1f} s of processor time"
    return f"{times}, peak memory {peak_mb:,.0f} MB, wrote {written / 1e6:,.1f} MB"


def time_serve(tables, count):
    def look_up(video):
        connection.request("GET", f"/api/skipSegments?videoID={video}")
        assert b"[9.0, 15.0]" in connection.getresponse().read()

    command = [*ADPIPE, "serve", tables, "--port", "0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        ready_s, line = timed(server.stdout.readline)
        with closing(HTTPConnection(line.split("://")[1].split()[0])) as connection:
            times_s = [timed(look_up, youtube_id(n % (count // 3) * 3))[0] for n in range(LOOKUPS)]
    finally:
        server.terminate()
        server.wait()
    return f"ready in {ready_s:.1f} s, median lookup {statistics.median(times_s) * 1000:.2f} ms"


def time_pages(report, browser):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = driver.chromium.launch(executable_path=shutil.which(browser), args=flags).new_page()

        def search(query):
            return lambda: page.fill(
                "[type=search]", query
            ), f'.card[href*="={quote_plus(query)}&"] img'

        steps = {
            "open": (lambda: page.goto((report / "index.html").as_uri()), ".card img"),
            "first search, a rare word": search("w12345"),
            "the commonest word": search("w1"),
            "a phrase of common words": search('"w2 w3 w4"'),
            "a video": (lambda: page.click(".card"), ".film span"),
        }

        def take(act, selector):
            act()
            page.wait_for_selector(selector)
            page.wait_for_function("!document.querySelector('.poster:empty')")

        def used_s():
            children = psutil.Process().children(recursive=True)
            return sum(sum(c.cpu_times()[:2]) for c in children if "chrom" in c.name())

        for name, step in steps.items():
            before_s, (wall_s, _) = used_s(), timed(take, *step)
            yield f"{name}: {wall_s:.2f} s, {used_s() - before_s:.2f} s of processor time"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--videos", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--scratch", help="where to make the temporary folder")
    parser.add_argument("--browser", help="also time the report's pages in this Chromium")
    parser.add_argument("--words", type=int, default=108, help="spoken in each video")
    parser.add_argument("--report-only", action="store_true")
    arguments = parser.parse_args()
    for count in arguments.videos:
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
            tables, report = Path(folder, "tables"), Path(folder, "report")
            with get_context("spawn").Pool(1) as pool:
                pool.apply(generate, (tables, count, arguments.words))
            print(f"{count:,} videos")
            print(f"  {'report':<20}", time_command(report, "report", tables), flush=True)
            for result in time_pages(report, arguments.browser) if arguments.browser else ():
                print(f"  {'pages':<20}", result, flush=True)
            if arguments.report_only:
                continue
            for name in FORMATS:
                result = time_command(Path(folder, name), "export", name, tables)
                print(f"  {f'export {name}':<20}", result, flush=True)
            print(f"  {'serve':<20}", time_serve(tables, count), flush=True)


if __name__ == "__main__":
    main()
