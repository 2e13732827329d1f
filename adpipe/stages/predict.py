"""Turns a video's features into its rows, or finds them stored; and stores what a batch made."""

from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any, NamedTuple

from adpipe.encoders.probe import FACTS
from adpipe.errors import LostObject
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.keys import Assignment, Prediction, Sources, keys_of
from adpipe.stages.loading import Networks
from adpipe.stages.records import (
    Encoded,
    EncodedBatch,
    Labelled,
    Outcome,
    Report,
    TaskResult,
    attempt,
)
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.overlap import overlapped
from adpipe.tasks import get_task
from adpipe.tasks.task import Task


class _Reads(NamedTuple):
    refs: set[FeatureRef]
    size: int  # of the video's file


class Predict:
    """Reads from the store only the features that are not in hand."""

    def __init__(self, settings: Settings, device: Device) -> None:
        self._settings, self._keys, self._device = settings, keys_of(settings), device
        self._networks = Networks(settings, device)

    def __call__(self, batch: EncodedBatch) -> Labelled:
        self._seconds, self._unwritten = batch.seconds, batch.unwritten
        outcomes = [Outcome(v.job.entry, v.sources, v.failure) for v in batch.videos if v.failure]
        videos = [video for video in batch.videos if not video.failure]
        asked = [self._keys.assign(v.job.entry, v.sources, v.job.older) for v in videos]
        to_read = [
            _Reads(_needed(assignment, video.sources) - batch.in_hand.keys(), video.job.size)
            for video, assignment in zip(videos, asked, strict=True)
        ]
        # A video's features are seldom larger than its file.
        fetched = overlapped(self._fetch, (r for r in to_read if r.refs), lambda r: r.size)
        with closing(fetched):
            for video, assignment, reads in zip(videos, asked, to_read, strict=True):
                with attempt(video.job.entry) as result:
                    with self._seconds.time("store"):
                        self._in_hand = batch.in_hand | (next(fetched, {}) if reads.refs else {})
                    outcomes.append(self._outcome(video, assignment))
                if result.failure:
                    outcomes.append(Outcome(video.job.entry, video.sources, result.failure))
        self._in_hand = {}
        return Labelled(Report(outcomes, self._seconds, self._device.kind), batch.unwritten)

    def _fetch(self, reads: _Reads) -> dict[FeatureRef, FeatureRows]:
        with suppress(LostObject):  # it is met again, as that video's failure
            return self._settings.store.read_all(reads.refs)
        return {}

    def _outcome(self, video: Encoded, assignment: Assignment) -> Outcome:
        entry, sources = video.job.entry, video.sources
        results = {
            name: self._result(get_task(name), prediction, sources)
            for name, prediction in assignment.predictions.items()
        }
        describing = assignment.described_by
        facts = {} if describing is None else _facts(self._features(describing), sources)
        return Outcome(entry, sources, None, facts, results, video.decoded, assignment.is_older)

    def _result(self, task: Task, prediction: Prediction, sources: Sources) -> TaskResult:
        ref, inputs = prediction
        if sources.has(ref):
            answer = self._read(ref).notes
        else:
            answer = self._predict(task, self._features(inputs))
            self._unwritten.add(ref, FeatureRows(notes=answer))
        columns = {name: answer[name] for name in task.statuses}
        columns |= {f"{name}_key": inputs[name].key for name in task.shown_features}
        model = self._settings.models[task.name]
        about = (model.id, model.card.licence or None) if model else (None, None)
        return TaskResult(ref.key, answer["tables"], columns, *about)

    def _predict(self, task: Task, features: Mapping[str, FeatureRows]) -> dict[str, Any]:
        seconds, name = self._seconds, task.name
        absent = dict.fromkeys(self._keys.tasks[name].features, FeatureRows())
        with self._networks.labeller(name, seconds) as labeller, seconds.time(f"predict {name}"):
            return task.as_json(labeller({**absent, **features}))

    def _features(self, refs: Mapping[str, FeatureRef]) -> dict[str, FeatureRows]:
        return {name: self._read(ref) for name, ref in refs.items()}

    def _read(self, ref: FeatureRef) -> FeatureRows:
        if ref not in self._in_hand:
            with self._seconds.time("store"):
                self._in_hand[ref] = self._settings.store.read(ref)
        return self._in_hand[ref]


def stored(store: FeatureStore, batch: Labelled) -> Report:
    """The last step of every batch. It only waits, so runners take it beside the next batch."""
    with batch.report.seconds.time("store"):
        store.write_all(batch.unwritten)
    return batch.report


def _needed(assignment: Assignment, sources: Sources) -> set[FeatureRef]:
    refs = set((assignment.described_by or {}).values())
    for ref, inputs in assignment.predictions.values():
        refs.update([ref] if sources.has(ref) else inputs.values())
    return refs


def _facts(features: Mapping[str, FeatureRows], sources: Sources) -> dict[str, Any]:
    probed = features["probe"].notes if "probe" in features else {}
    facts = {name: probed.get(name) for name in FACTS}
    # The picture can outlast its packets' stated lengths; a lone caption file has only its words.
    timed = features.get("shots" if probed else "transcript")
    if timed:
        facts["duration_s"] = max(facts["duration_s"] or 0.0, float(timed.end_s.max()))
    if facts["duration_s"]:
        facts["duration_s"] = round(facts["duration_s"], 6)
    warnings = [
        part for rows in features.values() for part in rows.notes.get("warning", "").split("; ")
    ]
    if sources.captions and sources.captions.error:
        warnings.append(f"captions not used: {sources.captions.error}")
    facts["warning"] = "; ".join(dict.fromkeys(filter(None, warnings))) or None
    return facts
