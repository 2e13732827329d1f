"""`adpipe demo`: draws a small catalog, labels it with the starter models, and searches it."""

from collections.abc import Iterator
from dataclasses import dataclass

from adpipe.demo.catalog import BRANDS, catalog_files
from adpipe.errors import AdpipeError, InputError
from adpipe.outputs.folder import write_folder
from adpipe.outputs.report import write_report
from adpipe.outputs.search import Moment
from adpipe.outputs.videos import Video, read_videos
from adpipe.pipelines.execute import Observer
from adpipe.pipelines.label import label
from adpipe.pipelines.search import Search
from adpipe.store.location import Location
from adpipe.store.runs import RunRecord
from adpipe.store.tables import Row
from adpipe.tasks import TASKS
from adpipe.tasks.tables import open_tables

PHRASE = "a cup of coffee"
_SHOWN_TAGS, _SHOWN_RESULTS = 3, 3

Line = tuple[str, ...]


@dataclass(frozen=True)
class Demo:
    videos: list[Video]
    airings: list[Row]  # of `repeats`
    results: list[Moment]  # of a search for PHRASE
    licences: list[str]
    catalog: Location
    tables: Location
    report: Location


def demo(out: Location, observer: Observer | None = None) -> Demo:
    catalog, tables = out / "catalog", open_tables(out / "tables")
    _refuse_others_work(out, [catalog, tables.root, out / "report"])
    files = [(f"catalog/{name}", content) for name, content in catalog_files()]
    write_folder(out, "demo", [*files, ("brands.txt", BRANDS)])
    record = label(
        tables.root,
        observer,
        catalog=catalog.url,
        tasks=list(TASKS),
        models=["starter"],
        features=["loudness"],  # a video with captions is not listened to otherwise
        brands=(out / "brands.txt").url,
        prune=True,  # an earlier release drew other videos
        switch_catalog=True,  # the folder may have been moved since the last run
        runner="local",
    )
    assert isinstance(record, RunRecord)
    videos = list(read_videos(tables, ("segments", "tags", "promotions")))
    videos.sort(key=lambda video: (video.status != "ok", video.video_id))
    if all(video.error for video in videos):
        causes = "; ".join(f"{video.video_id}: {video.error}" for video in videos)
        raise AdpipeError(f"none of the demo's videos could be labelled ({causes})")
    order = [(name, "ascending") for name in ("clip_id", "video_id", "start_s")]
    airings = tables.read("repeats").sort_by(order).to_pylist()
    results = Search(tables)(PHRASE, None, None, _SHOWN_RESULTS)
    report = write_report(tables.root, out / "report")
    return Demo(videos, airings, results, record.licences, catalog, tables.root, report)


def _refuse_others_work(out: Location, folders: list[Location]) -> None:
    if out.stat() or (out / ".adpipe-demo").stat():
        return
    for folder in folders:
        if folder.files():
            raise InputError(f"{folder}: holds files that are not the demo's; give another --out")


def findings(found: Demo) -> Iterator[tuple[str, list[Line]]]:
    """Each part of what the tables hold: its title, and its lines, the first being headings."""
    scenes = [
        (v.video_id, _span(s.start_s, s.end_s), ", ".join(list(s.tags)[:_SHOWN_TAGS]) or "-")
        for v in found.videos
        for s in v.scenes
    ]
    yield "Scenes", [("Video", "Time", "First tags"), *scenes]
    ads = [
        (v.video_id, _span(ad.start_s, ad.end_s), ad.form, ad.brand or "-", ad.code or "-")
        for v in found.videos
        for ad in v.promotions
    ]
    yield "Promotions", [("Video", "Time", "Form", "Brand", "Code"), *ads]
    airings = [
        (a["video_id"], _span(a["start_s"], a["end_s"]), a["clip_id"]) for a in found.airings
    ]
    yield "Footage that airs more than once", [("Video", "Time", "Clip"), *airings]
    results = [
        (m.video_id, _span(m.start_s, m.end_s), m.matched, f"{m.score:.2f}") for m in found.results
    ]
    yield f'A search for "{PHRASE}"', [("Video", "Time", "Matched", "Score"), *results]
    failed = [(video.video_id, video.error) for video in found.videos if video.error]
    yield "Files that failed", [("Video", "Error"), *failed]


def _span(*times_s: float) -> str:
    return "-".join("{}:{:02}".format(*divmod(int(time_s), 60)) for time_s in times_s)
