import numpy as np
import pytest

from adpipe.store import vector_index, vector_segments
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.location import Location
from adpipe.store.vector_index import VectorIndex
from adpipe.store.vector_segments import Indexed

WIDTH = 192


def entry(number, count=None, basis="a", is_final=True):
    rng = np.random.default_rng([number, ord(basis)])
    count = int(rng.integers(0, 9)) if count is None else count
    vectors = rng.standard_normal((count, WIDTH)) / WIDTH**0.5
    times_s = np.arange(count, dtype=float)
    rows = FeatureRows(times_s, times_s + 1, vectors.astype(np.float16), [f"{number}"] * count)
    return Indexed(f"v{number}", basis, rows, is_final)


def opened(folder, entries):
    return VectorIndex([folder], WIDTH, {one.video_id: one.basis for one in entries})


def assert_holds(index, entries):
    assert index.lacking() == []
    for video_id, _, rows, _ in entries:
        own = index.rows_of(video_id)
        np.testing.assert_array_equal(index.vectors(own), rows.values)
        assert index.end_s[own].tolist() == rows.end_s.tolist()
        assert index.text[own].to_pylist() == rows.text
    live = [video for rows, _ in index.blocks() for video in index.videos_of(rows)]
    assert sorted(live) == sorted(one.video_id for one in entries for _ in range(len(one.rows)))


@pytest.mark.parametrize("seed", range(3))
def test_it_follows_nights_of_changes_in_few_segments(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(vector_index, "SEGMENT_ROWS", 120)
    rng, folder, held = np.random.default_rng(seed), Location.of(tmp_path), {}
    for _ in range(25):
        for number in rng.integers(0, 60, 4).tolist():
            held[number] = entry(number, basis=rng.choice(["a", "b"]))
        held.pop(rng.integers(0, 60), None)
        index = opened(folder, held.values())
        lacking = index.lacking()
        index = index.with_added(one for one in held.values() if one.video_id in lacking).tidied()
        assert_holds(index, held.values())
        assert len(folder.files()) <= 2 * 7
    assert opened(folder, []).tidied().is_live.size == 0
    assert folder.files() == []


def test_final_rows_take_the_place_of_others(tmp_path):
    rough, final = entry(1, 2, is_final=False), entry(1, 3)
    index = opened(Location.of(tmp_path), [rough]).with_added([rough])
    assert (index.lacking(), index.lacking(["v1"])) == ([], ["v1"])
    assert_holds(index.with_added([final]).tidied(), [final])


@pytest.mark.parametrize("suffix", [".arrow", ".vectors"])
def test_the_videos_of_a_cut_file_are_lacking(tmp_path, suffix):
    entries, folder = [entry(1, 4)], Location.of(tmp_path)
    opened(folder, entries).with_added(entries)
    [file] = tmp_path.glob(f"*{suffix}")
    file.write_bytes(file.read_bytes()[:-9])
    assert opened(folder, entries).lacking() == ["v1"]
    assert_holds(opened(folder, entries).with_added(entries).tidied(), entries)
    assert len(folder.files()) == 2


def test_a_large_segment_on_s3_is_searched_by_its_codes(s3, monkeypatch):
    monkeypatch.setattr(vector_segments, "EXACT_ROWS", 100)
    entries, folder = [entry(number, 40) for number in range(50)], Location.of(s3) / "index"
    opened(folder, entries).with_added(entries)
    queries = np.concatenate([entries[n].rows.values[:5] for n in (7, 49)], dtype=np.float32)
    [codes] = [file.location for file in folder.files() if file.location.name.endswith(".faiss")]
    for _ in ("as written", "with its codes damaged"):
        index = opened(folder, entries[:49])
        asked, rows = index.candidates(queries, 1, index.is_live, cells=8)
        assert asked.tolist() == list(range(10))
        assert "v49" not in index.videos_of(rows)
        np.testing.assert_array_equal(index.vectors(rows[:5]), queries[:5])
        codes.write(codes.read()[:-1000] + bytes(1000))
