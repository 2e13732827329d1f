"""Publishing is stopped before each of its writes in turn."""

from contextlib import suppress
from itertools import count

import pytest

from adpipe.catalog import Entry
from adpipe.stages.publish import Publisher, read_published
from adpipe.stages.records import Outcome, TaskResult
from adpipe.stages.work import Sources
from adpipe.store.index import KnownFile
from adpipe.store.location import Location
from adpipe.store.tables import Tables
from tests.catalogs import all_rows


class Killed(Exception):
    pass


def night(tables, model, writes=1000, ids="abcd"):
    """Labels whatever the tables say that this model has not, and prunes other ids."""
    calls = count()

    def guard():
        if next(calls) >= writes:
            raise Killed

    published = read_published(tables)
    to_do = [i for i in ids if published.get(i, {}).get("scenes_key") != str(model)]
    publisher = Publisher(tables, published, guard)
    publisher.remove(published.keys() - set(ids))
    span = {"start_s": [0.0], "end_s": [float(model)]}
    rows = {"segments": {"segment_index": [0], **span, "score": [1.0]}}
    rows["shots"] = {"shot_index": [0], **span, "text": [None]}
    for video_id in to_do:
        results = {"scenes": TaskResult(str(model), "m", rows)}
        sources = Sources(KnownFile("", video_id))
        publisher.add(Outcome(Entry(video_id, video_id), sources, None, {"width": 1}, results))
    publisher.finish()


@pytest.mark.parametrize(("next_model", "next_ids"), [(1, "abcd"), (2, "abce")])
def test_the_next_run_finishes_or_undoes_a_killed_one(tmp_path, next_model, next_ids):
    expected = Tables(Location.of(tmp_path / "expected"))
    night(expected, next_model, ids=next_ids)
    for writes in count(1):
        tables = Tables(Location.of(tmp_path / str(writes)))
        night(tables, 1)
        with suppress(Killed):
            night(tables, 2, writes, ids="abce")
        finished = bool(tables.completion_marker.stat())
        assert max(all_rows(tables.root).values()) == 1
        night(tables, next_model, ids=next_ids)
        if finished:
            break
        assert all_rows(tables.root) == all_rows(expected.root)
    assert writes > 10
