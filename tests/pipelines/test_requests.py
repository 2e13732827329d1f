"""What a run asks of a bucket."""

from json import JSONDecodeError

import pytest

from adpipe.errors import StorageError
from adpipe.store.features import FeatureStore
from adpipe.store.location import Location
from tests import catalogs, servers
from tests.faults.delay import Delay


@pytest.fixture
def proxy(s3, s3_server, monkeypatch):
    with Delay(s3_server.port, 0) as delay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", delay.endpoint)
        servers.forget_filesystems()
        yield delay


@pytest.fixture
def label(proxy, s3, run_json, catalog, cheap_model):
    """Gives the run's record, and its requests for videos and their objects."""
    catalogs.upload(catalog.iterdir(), f"{s3}/videos")

    def run(*flags, out="tables", status=0):
        proxy.requests.clear()
        flags += ("--out", f"{s3}/{out}", "--store", f"{s3}/store", "--model", cheap_model)
        record = run_json("label", f"{s3}/videos", "--tasks", "scenes", *flags, status=status)
        return record, proxy.by_kind("/objects/", ".mp4")

    return run


def test_a_video_costs_few_requests(label, s3, tmp_path):
    # One listing of each is the driver's, which finds whether the store is empty.
    assert label()[1] == {"GET": 3, "PUT": 3, "LIST": 1}
    assert label()[1] == {}

    catalogs.upload(catalogs.make_clips(tmp_path / "more", 1, first_seed=3), f"{s3}/videos")
    assert label()[1] == {"GET": 1, "PUT": 1, "LIST": 2}

    record, requests = label(out="other")
    assert (record["decoded"], requests) == (0, {"GET": 8, "LIST": 5})
    assert catalogs.all_rows(f"{s3}/other") == catalogs.all_rows(f"{s3}/tables")


def test_a_run_waits_for_few_requests_in_turn(label, proxy):
    """About 60 and 24. A busy machine may start a thread too late to share a turn."""
    proxy.delay_s = 0.1
    for most in (80, 34):
        proxy.in_turn = 0
        label()
        assert 0 < proxy.in_turn <= most


def test_a_damaged_pack_is_made_again(label, s3):
    label()
    pack = (Location.of(s3) / "store/objects").files()[0].location
    pack.write(pack.read()[:-40])
    assert label(out="other")[0]["decoded"] == 1
    assert catalogs.all_rows(f"{s3}/other") == catalogs.all_rows(f"{s3}/tables")


def test_clean_frees_an_old_prediction_from_its_pack(label, run_json, s3, cheap_model, tmp_path):
    def cleaned(*flags):
        freed = run_json("clean", f"{s3}/tables", *flags)
        return freed["objects"], freed["recent"]

    label()
    before = catalogs.all_rows(f"{s3}/tables")
    newer = catalogs.train_cheap_model(tmp_path / "newer", seed=1)
    run_json("label", "--out", f"{s3}/tables", "--model", newer)
    assert cleaned() == (0, 3)
    assert [cleaned("--keep-hours", 0) for _ in range(2)] == [(3, 0), (0, 0)]
    record, _ = label()
    assert "predict scenes" in record["stage_seconds"]
    assert (record["decoded"], catalogs.all_rows(f"{s3}/tables")) == (0, before)


def test_no_video_is_reported_before_it_is_stored(label, s3, monkeypatch):
    def refuse(store, unwritten):
        if unwritten.objects:
            raise StorageError("the store is down")

    with monkeypatch.context() as patch, pytest.raises(JSONDecodeError):  # it prints no record
        patch.setattr(FeatureStore, "write_all", refuse)
        label(status=1)
    assert not catalogs.videos(f"{s3}/tables")
    assert label()[0]["done"] == 3
