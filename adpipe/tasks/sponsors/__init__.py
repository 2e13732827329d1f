"""The task `sponsors`: what is said in a video, where it advertises, and for whom."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from adpipe.errors import InputError
from adpipe.inputs.predictions import SponsorPredictions, read_sponsor_submission
from adpipe.inputs.truth_files import read_truth
from adpipe.inputs.video_truth import Truth, TruthSource
from adpipe.metrics.agreement import Marked, marked
from adpipe.metrics.promotions import CATEGORIES, NAMED, Ad, score_promotions
from adpipe.metrics.sponsors import Guess, score_sponsors
from adpipe.metrics.timeline import Spans
from adpipe.models.commercial_cues import OPTIONAL_FEATURES
from adpipe.models.model import SponsorPrediction
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.store.tables import LOWEST_SCORE, Columns, Row
from adpipe.tasks.linking import Linking
from adpipe.tasks.scoring import SPAN, Answered, Evaluation, Labelled, ScoredTask, paired
from adpipe.tasks.sponsors.brands import Brands
from adpipe.tasks.sponsors.corrections import SponsorCorrector
from adpipe.tasks.sponsors.labelling import PICTURES, SponsorLabeller, looks_at_pictures
from adpipe.tasks.sponsors.linking import linked
from adpipe.tasks.sponsors.rows import SponsorRows
from adpipe.tasks.task import Inputs, Labeller


class Sponsors(ScoredTask):
    """It has no use for `tags`, which one adpipe.toml may give to every command."""

    name = "sponsors"
    answer = SponsorRows
    main_table = "sponsors"
    corrector = SponsorCorrector

    def inputs(self, settings: Settings) -> Inputs:
        card = self.model(settings).card
        chosen = None, settings.brands  # released keys have this shape
        needed, optional = tuple(card.features), tuple(card.optional_features)
        if looks_at_pictures(card):
            pictures = *PICTURES, *OPTIONAL_FEATURES, "closing"
            return Inputs(needed, (*optional, "ocr"), chosen, uncaptioned_features=pictures)
        return Inputs(needed, optional, chosen)

    def labeller(self, settings: Settings, device: Device) -> Labeller:
        return SponsorLabeller(self.model(settings), settings.brands, device)

    def link(
        self, settings: Settings, catalog: Linking
    ) -> Iterable[tuple[str, dict[str, Columns]]]:
        return linked(catalog, Brands(settings.brands))

    def has_run(self, row: Row) -> bool:
        return row.get("sponsor_status", "not_run") != "not_run"

    def score(
        self,
        truth_file: TruthSource,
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
        truth_file: TruthSource,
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


class Promotions(Sponsors):
    """The same task, scored ad by ad."""

    def score(
        self,
        truth_file: TruthSource,
        source: Location,
        labelled: Labelled | None,
        tags: Location | None,
        min_votes: int,
    ) -> Evaluation:
        if labelled is None:
            guessed = _read_ads(source).videos
            selected = {name: list(video.promotions or ()) for name, video in guessed.items()}
        else:
            selected = self._ads(source, labelled)
        videos, missing = paired(_read_ads(truth_file, selected), selected)
        scores = score_promotions({n: v.promotions or () for n, v in videos.items()}, selected)
        return Evaluation("promotions", scores, tuple(videos), missing, len(selected))

    def _ads(self, tables: Location, labelled: Labelled) -> dict[str, list[Ad]]:
        columns = [*SPAN, "category", *NAMED, "selected"]
        table = self.read(tables, "promotions", columns, pc.field("selected"), NAMED)
        ads: dict[str, list[Ad]] = {video_id: [] for video_id in labelled}
        for row in table.to_pylist():
            named = (row[name] or "" for name in ("category", *NAMED))
            ads.setdefault(row["video_id"], []).append(Ad(row["start_s"], row["end_s"], *named))
        return ads


def _read_ads(file: TruthSource, wanted: Collection[str] | None = None) -> Truth:
    truth = read_truth(file, "sponsors", wanted=wanted)
    if any(video.sponsors and video.promotions is None for video in truth.videos.values()):
        raise InputError(f"{file}: has no `category` column of {' and '.join(CATEGORIES)}")
    return truth


def _candidates(spans: SponsorPrediction) -> list[Guess]:
    paid = np.broadcast_to(spans.category, len(spans.score)) == "sponsor"
    columns = (spans.start_s[paid], spans.end_s[paid], spans.score[paid], spans.selected[paid])
    rows = (Guess(*row) for row in zip(*(column.tolist() for column in columns), strict=True))
    return [row for row in rows if row.selected or row.score >= LOWEST_SCORE]


TASK, PROMOTIONS = Sponsors(), Promotions()
