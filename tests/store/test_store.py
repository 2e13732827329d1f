import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from adpipe.errors import BusyError, InputError, LostObject
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.location import Location
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.store.publishing import EXPIRY_S, Claim
from adpipe.store.runs import RunRecord


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    return Location.of(tmp_path if request.param == "disk" else request.getfixturevalue("s3"))


def test_files_are_written_listed_and_removed(root):
    file = root / "a b/ü [1]*?#%20.mp4"
    file.write(b"one")
    stamp = file.stat().stamp
    file.write(b"other")
    assert (file.read(), file.stat().stamp != stamp) == (b"other", True)
    (root / "a b2/x").write(b"")
    assert [listed.location for listed in (root / "a b").files()] == [file]
    assert (root / "a b").files()[0].stamp == file.stat().stamp
    file.remove()
    assert (file.stat(), (root / "a b").files()) == (None, [])


def test_a_copy_replaces_its_target_unless_its_source_is_gone(root):
    source, target = root / "ü [1]+?#%20", root / "to/ü [2]+?#%20"
    source.write(b"new")
    target.write(b"old")
    source.copy_to(target)
    with pytest.raises(FileNotFoundError):
        (root / "gone").copy_to(target)
    assert source.read() == target.read() == b"new"


def test_a_listing_leaves_out_what_it_is_told_to(root):
    for name in ("a", "in/b", "in/tables/c", "in/tables2/d", "in/tables/deep/e"):
        (root / name).write(b"")
    assert sorted(f.location.name for f in root.files(skip=[root / "in/tables"])) == ["a", "b", "d"]
    assert [file.location.name for file in (root / "in").files(recursive=False)] == ["b"]


def test_one_of_many_racing_creators_wins(root):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda n: (root / "once").create(bytes([n])), range(8))) == 1


def test_a_missing_bucket_is_named(s3):
    with pytest.raises(InputError, match=f"{s3}-typo/a: .* no such bucket"):
        Location(f"{s3}-typo/a").write(b"")


def test_a_link_that_leads_nowhere_is_no_file(tmp_path):
    (tmp_path / "loop.mp4").symlink_to("loop.mp4")
    (tmp_path / "here").symlink_to(".")
    assert Location.of(tmp_path).files() == []


@given(
    arrays.arrays(st.sampled_from(["f2", "f4", "u1"]), arrays.array_shapes(min_side=0, max_dims=3)),
    st.text(),
)
def test_rows_come_back_as_they_were(values, word):
    times = np.arange(len(values), dtype=float)
    rows = FeatureRows(times, times + 1, values, [word] * len(values), {"note": word})
    back = FeatureRows.from_bytes(rows.to_bytes())
    np.testing.assert_array_equal(back.values, values)
    assert (list(back.text), back.notes, list(back.end_s)) == (
        rows.text,
        rows.notes,
        list(times + 1),
    )


def test_a_feature_is_complete_only_with_every_part(root):
    store, ref = FeatureStore(root), FeatureRef("abc", "mel", "12")

    def write(part, last):
        rows = FeatureRows(np.array([part]), np.array([part + 1]), np.array([[part]], "f2"))
        store.write(ref, rows, part, last)

    write(2, last=True)
    write(0, last=False)
    assert store.finished("abc") == {}
    with pytest.raises(LostObject, match="arrow: missing"):
        store.read(ref)
    write(1, last=False)
    assert store.read(ref).values.tolist() == [[0], [1], [2]]


def test_a_later_format_is_refused(tmp_path):
    store = FeatureStore(Location.of(tmp_path))
    store.marker.write(b'{"format": 2}')
    with pytest.raises(InputError, match="Upgrade adpipe"):
        store.exists()


def test_a_model_is_replaced_whole_and_damage_is_noticed(root):
    card = ModelCard("scenes", "scenes", {}, {})
    first = ModelFolder.save(root / "m", card, {"w": np.zeros(2)})
    ModelFolder.save(root / "m", card, {"w": np.ones(2)})
    model = ModelFolder.open(root / "m")
    assert (model.weights()["w"].tolist(), model.id != first.id) == ([1, 1], True)
    (weights,) = [f.location for f in (root / "m").files() if f.location.name != "model.json"]
    weights.write(b"cut")
    with pytest.raises(InputError, match="damaged"):
        model.weights()


def test_a_second_claim_is_refused_while_the_first_lives(root):
    with Claim(root), pytest.raises(BusyError, match=f"process {os.getpid()}"):
        Claim(root).__enter__()
    with Claim(root) as claim:
        claim.check()


def test_a_dead_runs_claim_is_taken_at_once(root):
    code = "import os,sys; from adpipe.store.publishing import *; "
    code += "Claim(Location(sys.argv[1])).__enter__(); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, root.url], check=True)
    assert len((root / "_claims").files()) == 1
    with Claim(root) as claim:
        claim.check()


def test_another_hosts_claim_expires_and_its_run_is_fenced_off(tmp_path, monkeypatch):
    root = Location.of(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "elsewhere")
        theirs = Claim(root)
    with theirs:
        with pytest.raises(BusyError, match="elsewhere"):
            Claim(root).__enter__()
        os.utime(tmp_path / "_claims/1.json", (0, time.time() - EXPIRY_S - 1))
        with Claim(root):
            with pytest.raises(BusyError, match="taken over"):
                theirs.check()
            assert json.loads((root / "_claims/2.json").read())["host"] != "elsewhere"


@pytest.mark.parametrize(
    ("failed", "done", "skipped", "limit", "too_many"),
    [
        (1, 0, 0, None, True),
        (1, 0, 900, None, False),
        (4, 1, 0, None, False),
        (5, 44, 0, None, True),
        (5, 45, 0, None, False),
        (501, 49_000, 0, None, True),
        (1, 99, 0, 0, True),
        (9, 0, 0, 9, False),
    ],
)
def test_when_too_many_have_failed(failed, done, skipped, limit, too_many):
    record = RunRecord("label", "", failed=failed, done=done, skipped=skipped)
    assert record.too_many_failed(limit) == too_many
