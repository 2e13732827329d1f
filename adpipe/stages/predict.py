"""Turns a video's features into its rows, or finds those rows already stored."""

from collections.abc import Mapping
from typing import Any

from adpipe.encoders.probe import FACTS
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.keys import Prediction, Sources, keys_of
from adpipe.stages.loading import loaded
from adpipe.stages.records import Encoded, EncodedBatch, Outcome, Report, TaskResult, attempt
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef
from adpipe.tasks import get_task
from adpipe.tasks.task import Task


class Predict:
    """Reads from the store only the features that are not in hand."""

    def __init__(self, settings: Settings, device: Device) -> None:
        self._settings, self._keys, self._device = settings, keys_of(settings), device

    def __call__(self, batch: EncodedBatch) -> Report:
        self._seconds, outcomes = batch.seconds, []
        for video in batch.videos:
            failure, self._in_hand = video.failure, dict(batch.in_hand)
            if not failure:
                with attempt(video.job.entry) as result:
                    outcomes.append(self._outcome(video))
                failure = result.failure
            if failure:
                outcomes.append(Outcome(video.job.entry, video.sources, failure))
        self._in_hand = {}
        return Report(outcomes, self._seconds, self._device.kind)

    def _outcome(self, video: Encoded) -> Outcome:
        entry, sources = video.job.entry, video.sources
        assignment = self._keys.assign(entry, sources, video.job.older)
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
            stored = self._read(ref).notes
        else:
            stored = self._predict(task, self._features(inputs))
            with self._seconds.time("store"):
                self._settings.store.write(ref, FeatureRows(notes=stored))
        columns = {name: stored[name] for name in task.statuses}
        columns |= {f"{name}_key": inputs[name].key for name in task.shown_features}
        model = self._settings.models[task.name]
        about = (model.id, model.card.licence or None) if model else (None, None)
        return TaskResult(ref.key, stored["tables"], columns, *about)

    def _predict(self, task: Task, features: Mapping[str, FeatureRows]) -> dict[str, Any]:
        asked, device = self._keys.tasks[task.name], self._device
        with self._seconds.time("load"):
            key = asked.chosen, asked.made, device
            labeller = loaded(task.name, key, lambda: task.labeller(self._settings, device))
        with self._seconds.time(f"predict {task.name}"):
            absent = dict.fromkeys(asked.features, FeatureRows())
            return task.as_json(labeller({**absent, **features}))

    def _features(self, refs: Mapping[str, FeatureRef]) -> dict[str, FeatureRows]:
        return {name: self._read(ref) for name, ref in refs.items()}

    def _read(self, ref: FeatureRef) -> FeatureRows:
        if ref not in self._in_hand:
            with self._seconds.time("store"):
                self._in_hand[ref] = self._settings.store.read(ref)
        return self._in_hand[ref]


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
