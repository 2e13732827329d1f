"""`adpipe demo`: draws a small catalog, labels it with the starter models, and reports on it."""

from collections.abc import Iterator
from dataclasses import dataclass

from adpipe.demo.catalog import BRANDS, catalog_files
from adpipe.errors import InputError
from adpipe.outputs.folder import write_folder
from adpipe.outputs.report import write_report
from adpipe.outputs.videos import Video, read_videos
from adpipe.pipelines.execute import Observer
from adpipe.pipelines.label import label
from adpipe.store.location import Location
from adpipe.store.runs import RunRecord
from adpipe.tasks.tables import open_tables

_SHOWN_TAGS = 5


@dataclass(frozen=True)
class Demo:
    videos: list[Video]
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
        models=["starter"],
        brands=(out / "brands.txt").url,
        switch_catalog=True,  # the folder may have been moved since the last run
        runner="local",
    )
    assert isinstance(record, RunRecord)
    videos = read_videos(tables, ("segments", "tags", "sponsors"))
    ordered = sorted(videos, key=lambda video: (video.status != "ok", video.video_id))
    report = write_report(tables.root, out / "report")
    return Demo(ordered, record.licences, catalog, tables.root, report)


def _refuse_others_work(out: Location, folders: list[Location]) -> None:
    if out.stat() or (out / ".adpipe-demo").stat():
        return
    for folder in folders:
        if folder.files():
            raise InputError(f"{folder}: holds files that are not the demo's; give another --out")


def findings(video: Video) -> Iterator[str]:
    """What was found in one video, a line each."""
    if video.error:
        yield f"failed: {video.error}"
    for scene in video.scenes:
        tags = ", ".join(list(scene.tags)[:_SHOWN_TAGS])
        yield f"scene    {_span(scene.start_s, scene.end_s)}  {tags}"
    for span in video.sponsors:
        said = f'{span.brand or "no listed brand"}: "{span.text[:48]}..."'
        yield f"sponsor  {_span(span.start_s, span.end_s)}  {said}"


def _span(*times_s: float) -> str:
    return "-".join("{}:{:02}".format(*divmod(round(time_s), 60)) for time_s in times_s)
