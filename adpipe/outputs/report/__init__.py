"""The report: the pages in `site/`, their data, and any truth, scored as `evaluate` scores it."""

from collections.abc import Sequence
from dataclasses import replace

from adpipe.inputs.truth_files import by_task, read_truth
from adpipe.inputs.video_truth import TruthFiles, VideoTruth
from adpipe.inputs.vocabulary import distinct_tags, same_tag_key
from adpipe.metrics.scenes import SceneScores
from adpipe.metrics.sponsors import SponsorScores
from adpipe.outputs.folder import write_folder
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.report.files import PAGE, report_files
from adpipe.outputs.report.videos import Comparison, TagTally, TrueSpan
from adpipe.outputs.videos import vocabulary_of
from adpipe.store.location import Location
from adpipe.store.tables import Tables
from adpipe.tasks.scoring import scored_task
from adpipe.tasks.tables import open_tables


def write_report(
    tables: Location,
    out: Location,
    truth: Location | Sequence[Location] | None = None,
    base_url: str | None = None,
) -> Location:
    """Returns the page to open. `truth` is one file or several, of any tasks."""
    source = open_tables(tables)
    links = MediaLinks(source.require_whole()["catalog"], base_url)
    files = by_task([truth] if isinstance(truth, Location) else truth or [])
    comparisons = {task: _compare(source, task, file) for task, file in files.items()}
    write_folder(out, "report", report_files(source, links, comparisons))
    return out / PAGE


def _compare(tables: Tables, task: str, file: TruthFiles) -> Comparison:
    evaluation = scored_task(task).evaluate(file, tables.root)
    scores = evaluation.scores
    video_ids = tables.read("videos", ["video_id"])["video_id"].to_pylist()
    truth = read_truth(file, task, video_ids=video_ids).videos
    comparison = Comparison(evaluation.videos, scores.headline(), evaluation.warnings())
    if isinstance(scores, SponsorScores):
        spans = {name: [TrueSpan(*s) for s in video.sponsors] for name, video in truth.items()}
        return replace(comparison, truth=spans, ious=scores.iou_by_video)
    assert isinstance(scores, SceneScores)
    spellings = distinct_tags(vocabulary_of(tables))
    scenes = {name: _scenes(video, spellings) for name, video in truth.items() if video.scenes}
    return replace(comparison, truth=scenes, tags=_tallies(scores, spellings))


def _scenes(video: VideoTruth, spellings: dict[str, str]) -> list[TrueSpan]:
    return [
        TrueSpan(scene.start_s, scene.end_s, tuple(_spelled(tag, spellings) for tag in scene.tags))
        for scene in video.scenes
    ]


def _tallies(scores: SceneScores, spellings: dict[str, str]) -> list[TagTally]:
    tallies = [
        TagTally(_spelled(tag, spellings), score.precision, score.selected_count, score.true_count)
        for tag, score in scores.by_tag.items()
    ]
    return sorted(tallies, key=lambda tally: -tally.selected)


def _spelled(tag: str, spellings: dict[str, str]) -> str:
    """As the tables have it, so that Chinese truth reads like the English beside it."""
    return spellings.get(same_tag_key(tag), tag)
