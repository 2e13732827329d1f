"""`adpipe status`: what a folder of tables or a store holds, and how its last runs went."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adpipe.errors import InputError
from adpipe.privacy import redact
from adpipe.releases import FIRST
from adpipe.store.features import FeatureStore
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.publishing import Claim
from adpipe.store.runs import recent_runs
from adpipe.store.tables import SHARDS, Tables
from adpipe.tasks import TASKS, all_tasks
from adpipe.tasks.tables import open_tables

_RECENT_RUNS, _EXAMPLES = 5, 3


def status(root: Location) -> dict[str, Any]:
    if open_tables(root).remembered():
        held = _of_tables(open_tables(root))
    elif not root.stat() and FeatureStore(root).exists():
        held = _of_store(FeatureStore(root))
    else:
        raise InputError(f"{root}: neither a folder of tables nor a feature store")
    return {**held, "runs": recent_runs(root, _RECENT_RUNS)}


def _of_tables(tables: Tables) -> dict[str, Any]:
    remembered, found = tables.require(), tables.inspect()
    parts = [tables.schemas["videos"].empty_table(), *found.videos]
    videos = pa.concat_tables(parts, promote_options="default")
    faults = {} if tables.publishing_marker.stat() else found.faults
    models = filter(None, map(tables.model, remembered["models"]))
    failed = videos.filter(pc.field("status") == "failed")
    failures = zip(failed["video_id"].to_pylist(), failed["error"].to_pylist(), strict=True)
    return {
        "kind": "tables",
        "catalog": remembered["catalog"],
        "store": str(tables.store(remembered).root),
        "complete": bool(tables.completion_marker.stat()) and not faults,
        "faults": tables.named(faults),
        "active_run": Claim(tables.root).holder(),
        "videos": len(videos),
        "ok": len(videos) - len(failed),
        "failed": len(failed),
        "warnings": pc.count(videos["warning"]).as_py(),
        "hours": round((pc.sum(videos["duration_s"]).as_py() or 0) / 3600, 3),
        "rows": {
            name: sum(
                len(tables.read_shard(name, shard, ["video_id"]))
                for shard in range(SHARDS)
                if (name, shard) not in found.faults
            )
            for name in tables.schemas
        },
        **{name: _counts(videos[name]) for task in all_tasks() for name in task.statuses},
        "models": {m: n for task in TASKS for m, n in _counts(videos[f"{task}_model"]).items()},
        "versions": _counts(videos["adpipe_version"].fill_null(FIRST)),
        "licences": [model.card.licence for model in models if model.card.licence],
        "previous_models": remembered["previous_models"],
        "failures": _by_cause(failures),
    }


def _of_store(store: FeatureStore) -> dict[str, Any]:
    indexes = list(CatalogIndex.all_in(store))
    files = {uri: file for index in indexes for uri, file in index.files.items()}
    holders: dict[str, set[str]] = defaultdict(set)
    for file in files.values():
        for label in file.finished:
            holders[label.partition("-")[0]].add(file.content_hash)
    failures = [(redact(uri), file.error) for uri, file in files.items() if file.error]
    return {
        "kind": "store",
        "faults": [f"{index.location}: damaged" for index in indexes if index.is_damaged],
        "files": len(files),
        "ok": len(files) - len(failures),
        "failed": len(failures),
        "features": {name: len(hashes) for name, hashes in sorted(holders.items())},
        "failures": _by_cause(failures),
    }


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    counted = pc.value_counts(column.drop_null()).to_pylist()
    return {item["values"]: item["counts"] for item in counted}


def _by_cause(failures: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
    """Causes that differ only in a time, a size or a file's name count as one."""
    groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name, cause in sorted(failures):
        groups[re.sub(r"^.*\.\w+: |\S*/\S*|[\d.]+", "", cause)].append((name, cause))
    return [
        {"cause": group[0][1], "count": len(group), "examples": [n for n, _ in group[:_EXAMPLES]]}
        for group in sorted(groups.values(), key=len, reverse=True)
    ]
