"""The task `sponsors`: what is said in a video, and where that is a paid read."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow.compute as pc

from adpipe.errors import InputError
from adpipe.inputs.predictions import SponsorPredictions, read_sponsor_submission
from adpipe.inputs.truth_files import read_truth
from adpipe.inputs.video_truth import Truth
from adpipe.metrics.agreement import Marked, marked
from adpipe.metrics.sponsors import Guess, score_sponsors
from adpipe.metrics.timeline import Spans
from adpipe.models.model import SponsorPrediction
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.store.tables import LOWEST_SCORE, Row
from adpipe.tasks.scoring import SPAN, Answered, Evaluation, Labelled, ScoredTask, paired
from adpipe.tasks.sponsors.labelling import SponsorLabeller, SponsorRows
from adpipe.tasks.task import Inputs, Labeller


class Sponsors(ScoredTask):
    """It has no use for `tags`, which one adpipe.toml may give to every command."""

    name = "sponsors"
    answer = SponsorRows
    main_table = "sponsors"

    def inputs(self, settings: Settings) -> Inputs:
        card = self.model(settings).card
        chosen = None, settings.brands  # released keys have this shape
        return Inputs(tuple(card.features), tuple(card.optional_features), chosen)

    def labeller(self, settings: Settings, device: Device) -> Labeller:
        return SponsorLabeller(self.model(settings), settings.brands, device)

    def has_run(self, row: Row) -> bool:
        return row.get("sponsor_status", "not_run") != "not_run"

    def score(
        self,
        truth_file: Location,
        source: Location,
        labelled: Labelled | None,
        tags: Location | None,
        min_votes: int,
    ) -> Evaluation:
        if labelled is None:
            predicted = read_sponsor_submission(source)
        else:
            durations_s = {name: v.duration_s for name, v in labelled.items() if v.duration_s}
            predicted = SponsorPredictions(self._guesses(source, labelled), durations_s)
        truth = read_truth(truth_file, self.name, wanted=predicted.rows, min_votes=min_votes)
        videos, missing = paired(truth, predicted.rows)
        spans = {name: video.sponsors for name, video in videos.items()}
        scores = score_sponsors(spans, predicted.rows, predicted.durations_s)
        return Evaluation(self.name, scores, tuple(videos), missing, len(predicted.rows))

    def training_truth(
        self,
        truth_file: Location,
        video_ids: Collection[str],
        tags: Location | None,
        min_votes: int,
        has_initial_model: bool,
    ) -> Truth:
        truth = read_truth(truth_file, self.name, video_ids=video_ids, min_votes=min_votes)
        if not has_initial_model and not any(video.sponsors for video in truth.videos.values()):
            raise InputError(f"{truth_file}: gives none of the catalog's videos a sponsor")
        return truth

    def measure(self, predicted: Mapping[str, Answered], tags: Sequence[str]) -> dict[str, Any]:
        return score_sponsors(
            {name: one.truth.sponsors for name, one in predicted.items()},
            {name: _candidates(one.prediction) for name, one in predicted.items()},
            {name: one.duration_s for name, one in predicted.items()},
        ).headline()

    def compare(
        self, old: Location, new: Location, video_ids: list[str]
    ) -> tuple[dict[str, Marked], float | None]:
        def selected(tables: Location) -> Spans:
            rows = self._guesses(tables, video_ids)
            return Spans.of([row for row in rows[name] if row.selected] for name in video_ids)

        return {"sponsor": marked(selected(old), selected(new), len(video_ids))}, None

    def _guesses(self, tables: Location, video_ids: Collection[str]) -> dict[str, list[Guess]]:
        table = self.read(tables, "sponsors", [*SPAN, "score", "selected"], pc.scalar(True))
        rows: dict[str, list[Guess]] = {video_id: [] for video_id in video_ids}
        for video_id, *row in zip(*(column.to_pylist() for column in table.columns), strict=True):
            rows.setdefault(video_id, []).append(Guess(*row))
        return rows


def _candidates(spans: SponsorPrediction) -> list[Guess]:
    columns = (spans.start_s, spans.end_s, spans.score, spans.selected)
    rows = (Guess(*row) for row in zip(*(column.tolist() for column in columns), strict=True))
    return [row for row in rows if row.selected or row.score >= LOWEST_SCORE]


TASK = Sponsors()
