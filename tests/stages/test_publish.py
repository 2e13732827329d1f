"""Publishing is stopped before each of its writes in turn."""

from contextlib import suppress
from itertools import count

from adpipe.inputs.entries import Entry
from adpipe.stages.keys import Sources
from adpipe.stages.publish import Publisher
from adpipe.stages.records import Outcome, TaskResult
from adpipe.store.index import KnownFile
from adpipe.store.location import Location
from adpipe.store.publishing import Staging
from adpipe.tasks.tables import open_tables
from tests.catalogs import all_rows


class Killed(Exception):
    pass


def night(tables, model, writes=1000, ids=""):
    """Labels whatever the tables say that this model has not, and prunes other ids."""
    calls = count()

    def guard():
        if next(calls) >= writes:
            raise Killed

    Staging(tables, guard).finish()
    publisher = Publisher(tables, guard)
    published = publisher.videos
    to_do = [i for i in ids if published.get(i, {}).get("scenes_key") != str(model)]
    publisher.remove(published.keys() - set(ids))
    span = {"start_s": [0.0], "end_s": [float(model)]}
    rows = {"segments": {"segment_index": [0], **span, "score": [1.0]}}
    rows["shots"] = {"shot_index": [0], **span, "text": [None]}
    for video_id in to_do:
        results = {"scenes": TaskResult(str(model), rows)}
        sources = Sources(KnownFile("", video_id))
        publisher.add(Outcome(Entry(video_id, video_id), sources, None, {"width": 1}, results))
    publisher.finish()


def test_a_killed_publishing_comes_to_all_or_nothing(tmp_path):
    results = []
    for model, ids in ((1, "ab"), (2, "ac")):
        night(open_tables(Location.of(tmp_path / ids)), model, ids=ids)
        results.append(all_rows(tmp_path / ids))
    ends = []
    for writes in range(30):
        tables = open_tables(Location.of(tmp_path / str(writes)))
        night(tables, 1, ids="ab")
        with suppress(Killed):
            night(tables, 2, writes, ids="ac")
        assert max(all_rows(tables.root).values()) == 1
        assert not tables.completion_marker.stat() or all_rows(tables.root) in results
        Staging(tables, lambda: None).finish()
        ends.append(results.index(all_rows(tables.root)))
        assert not (tables.root / "_staged").files()
    assert (ends[0], ends[-1], sorted(ends)) == (0, 1, ends)
