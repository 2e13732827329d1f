"""Turns a video's stored features into its rows, or finds those rows already stored."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any

from adpipe.catalog import Entry
from adpipe.encoders.feature import Device
from adpipe.encoders.probe import FACTS
from adpipe.stages.label_scenes import SceneLabeller
from adpipe.stages.label_sponsors import SponsorLabeller
from adpipe.stages.loaded import loaded
from adpipe.stages.records import Columns, Outcome, Stopwatch, TaskResult
from adpipe.stages.work import Assignment, Sources, Work
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.rows import SceneRows, SponsorRows
from adpipe.store.schemas import TASK_TABLES

Labeller = Callable[[Mapping[str, FeatureRows]], SceneRows | SponsorRows]


class Predict:
    def __init__(self, work: Work, device: Device) -> None:
        self._work, self._device = work, device

    def __call__(
        self, entry: Entry, sources: Sources, assignment: Assignment, seconds: Stopwatch
    ) -> Outcome:
        work = self._work
        read = cache(work.store.read)
        results = {}
        for task, (ref, inputs) in assignment.predictions.items():
            if sources.has(ref):
                with seconds.time("store"):
                    stored = read(ref).notes
            else:
                with seconds.time("store"):
                    features = {name: read(source) for name, source in inputs.items()}
                with seconds.time("load"):
                    labeller = self._labeller(task)
                with seconds.time(f"predict {task}"):
                    absent = dict.fromkeys(work.tasks[task].inputs, FeatureRows())
                    stored = _as_json(task, labeller(absent | features))
                with seconds.time("store"):
                    work.store.write(ref, FeatureRows(notes=stored))
            model, shots = work.tasks[task].model, inputs["shots"].key if task == "scenes" else None
            results[task] = TaskResult(
                ref.key, model.id, **stored, shots_key=shots, licence=model.card.licence
            )
        facts = {}
        if (describing := assignment.described_by) is not None:
            with seconds.time("store"):
                facts = _facts({name: read(ref) for name, ref in describing.items()}, sources)
        return Outcome(entry, sources, None, facts, results, is_older=assignment.is_older)

    def _labeller(self, name: str) -> Labeller:
        task, device = self._work.tasks[name], self._device

        def load() -> Labeller:
            if name == "scenes":
                return SceneLabeller(task.model, task.tags, device)
            return SponsorLabeller(task.model, task.brands, device)

        return loaded(name, (task.chosen, task.made, device), load)


def _as_json(task: str, rows: SceneRows | SponsorRows) -> dict[str, Any]:
    tables = {table: _columns(getattr(rows, table)) for table in TASK_TABLES[task]}
    return {"tables": tables, "sponsor_status": getattr(rows, "sponsor_status", None)}


def _columns(rows: list[Any]) -> Columns:
    names = [column.name for column in fields(rows[0])] if rows else []
    return {name: [getattr(row, name) for row in rows] for name in names}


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
