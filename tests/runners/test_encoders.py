"""Encoders that die, and pools that follow the cluster, with stand-ins for Ray."""

import copy
import inspect
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import ray.data

from adpipe.errors import AdpipeError
from adpipe.inputs.entries import Entry
from adpipe.runners import local, ray_data
from adpipe.runners.crashes import Guarded, Ledger
from adpipe.runners.nodes import Node
from adpipe.runtimes.weights import around_loading, loading
from adpipe.settings import Settings
from adpipe.stages.keys import Sources
from adpipe.stages.records import Job, Outcome, Parcel, Report, Stopwatch


class Died(BaseException):
    """Nothing more of this life reaches the ledger."""


def report(parcels):
    return Report([Outcome(p.job.entry, p.sources, p.failure) for p in parcels], Stopwatch(), "cpu")


def encode(batches, stages):
    """As Ray does: the batch of a dead encoder goes to its next life, here after the others."""
    ledger, failed, lives = Ledger(), {}, 0
    batches = [[Parcel(Job(Entry(name, name)), Sources()) for name in batch] for batch in batches]
    dead = []

    def die():
        dead.append(True)
        raise Died

    def ask(method, *arguments):
        return None if dead else copy.deepcopy(getattr(ledger, method)("encoder", *arguments))

    before = around_loading.get()
    try:
        while batches:
            dead.clear()
            lives += 1
            guarded = Guarded(lambda parcels: stages(parcels, die) or report(parcels), ask)
            with suppress(Died):
                while batches:
                    batches.append(batches.pop(0))
                    outcomes = [o for done in guarded(batches[-1]) for o in done.outcomes]
                    failed |= {o.entry.video_id: bool(o.failure) for o in outcomes}
                    batches.pop()
    finally:
        around_loading.set(before)
    return failed, lives


def killed_by(names):
    def stages(parcels, die):
        if any(p.job.entry.video_id in names and not p.failure for p in parcels):
            die()

    return stages


def test_the_video_that_kills_an_encoder_fails_and_its_batch_does_not():
    failed, lives = encode(["abXc", "de", "Xf"], killed_by("X"))
    assert failed == dict.fromkeys("abcdef", False) | {"X": True}
    assert lives == 4


def test_one_death_blames_nobody():
    lucky = iter([False, True])
    assert encode(["a"], lambda parcels, die: None if next(lucky) else die()) == ({"a": False}, 2)


def test_an_encoder_that_dies_by_itself_stops_the_run():
    def dies_loading(parcels, die):
        with loading("siglip"):
            die()

    with pytest.raises(AdpipeError, match="dies when it loads siglip"):
        encode(["a", "b"], dies_loading)
    with pytest.raises(AdpipeError, match="dies on every video"):
        encode(["abcdefgh"], killed_by("abcdefgh"))


def test_a_run_that_died_in_its_own_process_is_known_to_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    settings = Settings.of(store=tmp_path / "store", device="cpu")

    def rounds():
        assert [local.died_last_time(settings) for _ in range(2)] == [True, False]
        yield from ()

    assert list(local.run(settings, rounds())) == list(local.run(settings, [])) == []
    assert not local.died_last_time(settings)


@pytest.mark.parametrize(
    ("before", "after", "left"), [(0, 1, 39), (4, 8, 0), (2, 1, 39), (9, 10, 0)]
)
def test_a_pool_is_made_again_when_the_cluster_has_changed(before, after, left, monkeypatch):
    """Four nodes of 16 cores are enough for the 39 videos that are left."""
    jobs = [Job(Entry(str(number), "")) for number in range(40)]
    counts = iter([before, *[after] * len(jobs)])
    blocks = (ray_data._pack([report([Parcel(job, Sources())])]) for job in jobs)
    pipeline = SimpleNamespace(iter_batches=lambda **options: blocks)
    monkeypatch.setattr(ray_data, "working_nodes", lambda: [Node("", "", 16, 0, "")] * next(counts))
    monkeypatch.setattr(ray_data, "_pipeline", lambda *arguments: pipeline)
    monkeypatch.setattr(ray_data, "_LOOK_S", -1)

    def run():
        assert len((yield from ray_data._until_resized(Settings(), jobs, "cpu", None))) == left

    assert len(list(run())) == len(jobs) - left


def test_each_node_is_given_its_share_of_the_encoders(monkeypatch):
    dataset = MagicMock()
    dataset.map_batches.return_value = dataset
    monkeypatch.setattr("ray.data.from_arrow", lambda tasks: dataset)
    nodes = [Node(digit * 56, "", cpus, 0, "") for digit, cpus in (("1", 12), ("2", 4), ("3", 8))]
    ray_data._pipeline(Settings(), [Job(Entry(str(n), "")) for n in range(9)], nodes, "cpu", None)
    asked = dataset.map_batches.call_args.kwargs
    assert "ray_remote_args_fn" in inspect.signature(ray.data.Dataset.map_batches).parameters
    places = [asked["ray_remote_args_fn"]() for _ in range(asked["compute"].max_size)]
    assert "".join(place["scheduling_strategy"].node_id[0] for place in places) == "123131"
