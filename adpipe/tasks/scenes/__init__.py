"""The task `scenes`: a video's shots, the scenes that they make, and what each scene shows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adpipe.errors import InputError
from adpipe.inputs.predictions import ScenePredictions, read_scene_submission
from adpipe.inputs.truth_files import read_truth
from adpipe.inputs.video_truth import Truth, TruthSource
from adpipe.inputs.vocabulary import distinct_tags, read_vocabulary, same_tag_key
from adpipe.metrics.agreement import Marked, marked
from adpipe.metrics.boundaries import boundary_f1
from adpipe.metrics.scenes import SceneGuesses, score_scenes
from adpipe.metrics.timeline import Spans
from adpipe.models.scenes.matching import zero_shot_method
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.tasks.scenes.corrections import SceneCorrector
from adpipe.tasks.scenes.labelling import SceneLabeller, SceneRows, scene_rows, unknown_tags
from adpipe.tasks.scoring import SPAN, Answered, Evaluation, Labelled, ScoredTask, paired
from adpipe.tasks.task import Inputs, Labeller


class Scenes(ScoredTask):
    name = "scenes"
    answer = SceneRows
    main_table = "segments"
    corrector = SceneCorrector
    needs_picture = True
    shown_features = ("shots",)

    def inputs(self, settings: Settings) -> Inputs:
        card = self.model(settings).card
        unknown = unknown_tags(card, settings.tags or ())
        return Inputs(
            ("shots", *card.features, *(["siglip"] if unknown else [])),
            (*card.optional_features, "ocr"),
            chosen=(settings.tags, None),  # released keys have this shape
            shipped=zero_shot_method(unknown) if unknown else None,
            captioned_features=("text",) if "text" in card.optional_features else (),
        )

    def labeller(self, settings: Settings, device: Device) -> Labeller:
        return SceneLabeller(self.model(settings), settings.tags, device)

    def score(
        self,
        truth_file: TruthSource,
        source: Location,
        labelled: Labelled | None,
        tags: Location | None,
        min_votes: int,
    ) -> Evaluation:
        vocabulary = read_vocabulary(tags) if tags else None
        submitted = read_scene_submission(source) if labelled is None else None
        video_ids = submitted.video_ids if submitted else labelled or {}
        truth = read_truth(truth_file, self.name, vocabulary=vocabulary, wanted=video_ids)
        timed = {name: video for name, video in truth.videos.items() if video.scenes}
        if not any(scene.tags for video in timed.values() for scene in video.scenes):
            raise InputError(
                f"{truth_file}: has no scene with both times and tags to score against"
            )
        videos, missing = paired(replace(truth, videos=timed), video_ids)
        predicted = submitted or self._predictions(source, list(videos))
        guesses = predicted.renumbered(list(videos), truth.tags)
        scores = score_scenes([video.scenes for video in videos.values()], guesses, truth.tags)
        keys = {same_tag_key(tag) for tag in predicted.tags}
        true = (tag for tag, score in scores.by_tag.items() if score.true_count)
        unpredicted = tuple(tag for tag in true if same_tag_key(tag) not in keys)
        return Evaluation(self.name, scores, tuple(videos), missing, len(video_ids), unpredicted)

    def training_truth(
        self,
        truth_file: TruthSource,
        video_ids: Collection[str],
        tags: Location | None,
        min_votes: int,
        has_initial_model: bool,
    ) -> Truth:
        vocabulary = read_vocabulary(tags) if tags else None
        truth = read_truth(truth_file, self.name, vocabulary=vocabulary, video_ids=video_ids)
        if not any(v.tags or any(s.tags for s in v.scenes) for v in truth.videos.values()):
            raise InputError(f"{truth_file}: gives none of the catalog's videos a tag")
        return truth

    def measure(self, predicted: Mapping[str, Answered], tags: Sequence[str]) -> dict[str, Any]:
        answers = [scene_rows(one.prediction, tags) for one in predicted.values()]
        guesses = SceneGuesses.of([a.segments for a in answers], [a.tags for a in answers], tags)
        scores = score_scenes([one.truth.scenes for one in predicted.values()], guesses, tags)
        return scores.headline() | scores.details()

    def compare(
        self, old: Location, new: Location, video_ids: list[str]
    ) -> tuple[dict[str, Marked], float | None]:
        sides = [self._predictions(side, video_ids, selected_only=True) for side in (old, new)]
        tags = list(distinct_tags([*sides[1].tags, *sides[0].tags]).values())
        before, after = (side.renumbered(video_ids, tags) for side in sides)

        def selected(guesses: SceneGuesses, tag: int) -> Spans:
            return guesses.tagged[np.flatnonzero(guesses.tag == tag)]

        by_tag = {
            tag: marked(selected(before, number), selected(after, number), len(video_ids))
            for number, tag in enumerate(tags)
        }
        return by_tag, boundary_f1(after.segments, before.segments.ordered())

    def _predictions(
        self, tables: Location, video_ids: Sequence[str], selected_only: bool = False
    ) -> ScenePredictions:
        wanted = pc.field("video_id").isin(pa.array(video_ids, pa.string()))
        segments = self.read(tables, "segments", SPAN, wanted)
        wanted = wanted & pc.field("selected") if selected_only else wanted
        tagged = self.read(tables, "tags", [*SPAN, "tag", "score", "selected"], wanted)
        ids = {video_id: number for number, video_id in enumerate(video_ids)}
        tags: dict[str, int] = {}

        def spans(table: pa.Table) -> Spans:
            video = _numbered(table["video_id"], ids)
            return Spans(video, table["start_s"].to_numpy(), table["end_s"].to_numpy())

        verdict = tagged["score"].to_numpy(), tagged["selected"].to_numpy()
        numbers = _numbered(tagged["tag"], tags)
        guesses = SceneGuesses(spans(segments), spans(tagged), numbers, *verdict)
        return ScenePredictions(list(ids), list(tags), guesses)


def _numbered(column: pa.ChunkedArray, numbers: dict[str, int]) -> np.ndarray:
    """Each row's number in `numbers`, which grows by the values that it lacks."""
    encoded = column.dictionary_encode().combine_chunks()
    new = [numbers.setdefault(value, len(numbers)) for value in encoded.dictionary.to_pylist()]
    return np.array(new, dtype=np.int64)[encoded.indices.to_numpy()]


TASK = Scenes()
