"""`adpipe demo`: draws a small catalog, labels it with the starter models, and reports on it."""

from dataclasses import dataclass

from adpipe.errors import InputError
from adpipe.outputs.folder import write_folder
from adpipe.outputs.videos import Video, read_videos
from adpipe.pipelines.demo.catalog import BRANDS, catalog_files
from adpipe.pipelines.label import label
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.pipelines.report import write_report
from adpipe.pipelines.setup import LabelChoices
from adpipe.store.location import Location
from adpipe.store.runs import RunRecord
from adpipe.store.tables import Tables


@dataclass(frozen=True)
class Demo:
    videos: list[Video]
    licences: list[str]
    catalog: Location
    tables: Location
    report: Location


def demo(out: Location, observer: Observer | None = None) -> Demo:
    catalog, tables = out / "catalog", Tables(out / "tables")
    _refuse_others_work(out, [catalog, tables.root, out / "report"])
    files = [(f"catalog/{name}", content) for name, content in catalog_files()]
    write_folder(out, "demo", [*files, ("brands.txt", BRANDS)])
    choices = LabelChoices(
        catalog.url,
        models=("starter",),
        brands=(out / "brands.txt").url,
        switch_catalog=True,  # the folder may have been moved since the last run
    )
    record = label(tables, choices, RunOptions(runner="local"), Scope(), observer)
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
