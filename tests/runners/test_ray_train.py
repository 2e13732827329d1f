import threading
from dataclasses import replace

import numpy as np
import psutil
import pytest

from adpipe.errors import InputError
from adpipe.runners import ray_workers
from adpipe.runners.cluster import connected
from adpipe.runners.ray_train import _scaling, worker_group
from adpipe.training.objective import Schedule
from tests.servers import find_minio
from tests.training.toy import Toy, ToyOnRayData, largest_difference, loss_of, toy_training


@pytest.fixture(scope="module")
def two_workers(request, ray_head):
    storage = request.getfixturevalue("s3_server").environment if find_minio() else {}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (ray_head.client_environment | storage).items():
            patch.setenv(name, value)
        with connected(), worker_group(2, "cpu", can_grow=True) as workers:
            yield workers


@pytest.mark.parametrize(
    ("objective", "schedule", "place"),
    [
        (Toy(), Schedule(3, 5, clip_norm=0.1), "tmp_path"),
        (Toy(), Schedule(2, 2), "tmp_path"),  # of 25 videos, so that in one step a worker has none
        (ToyOnRayData(), Schedule(1, 2), "s3"),  # more batches than a worker makes itself
    ],
)
def test_two_workers_take_the_same_steps_as_one(
    two_workers, request, tmp_path, objective, schedule, place
):
    alone = toy_training(tmp_path / "one", train=25).fit("toy", objective, schedule)
    training = toy_training(f"{request.getfixturevalue(place)}/two", train=25, workers=two_workers)
    together = training.fit("toy", objective, schedule)
    assert largest_difference(together.weights, alone.weights) < 1e-5
    assert together.history[-1].train_loss == pytest.approx(alone.history[-1].train_loss, rel=1e-5)
    # Five validation videos do not divide by two, and each still counts once.
    expected = loss_of(objective, together.weights, training.validation)
    assert together.validation_loss == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("then", ["stalls", "fails"])
def test_a_worker_makes_the_batches_that_ray_data_does_not_bring(monkeypatch, then):
    brought, released = threading.Event(), threading.Event()

    def from_ray_data(make, orders):
        yield from ({"order": np.array(-order)} for order in orders[:2])
        brought.set()
        if then == "stalls":
            released.wait()
        raise RuntimeError

    monkeypatch.setattr(ray_workers, "_from_ray_data", from_ray_data)
    stream = ray_workers.ThroughRayData(lambda order: {"order": np.array(order)}, range(30))
    assert brought.wait(10)
    assert [batch["order"] for batch in stream] == [*range(8), -8, -9, *range(10, 30)]
    stream.close()
    released.set()


def test_ray_data_brings_batches_in_order(two_workers):
    batches = ray_workers._from_ray_data(lambda order: {"order": np.array([order])}, range(20))
    assert [batch["order"].item() for batch in batches] == [*range(20)]


def _listening(part, device):
    connections = psutil.Process().net_connections()
    return part, {c.laddr.ip.removeprefix("::ffff:") for c in connections if c.status == "LISTEN"}


def test_work_comes_back_in_order_from_workers_that_listen_on_loopback(two_workers):
    assert two_workers.map(_listening, range(3)) == [(n, {"127.0.0.1"}) for n in range(3)]


def test_a_lost_worker_changes_nothing(two_workers, tmp_path):
    objective, schedule, fuse = Toy(adam=True, noise=0.2), Schedule(3, 4), tmp_path / "fuse"
    unbroken = toy_training(tmp_path / "a", workers=two_workers).fit("toy", objective, schedule)
    fuse.touch()
    training = toy_training(tmp_path / "b", workers=two_workers)
    broken = training.fit("toy", replace(objective, fuse=str(fuse)), schedule)
    assert not fuse.exists()
    assert largest_difference(broken.weights, unbroken.weights) < 1e-6


@pytest.mark.parametrize(
    ("asked", "resources", "workers", "each"),
    [
        ((None, "auto"), {"CPU": 64, "GPU": 8}, 8, {"CPU": 1, "GPU": 1}),
        ((None, "cpu"), {"CPU": 64, "GPU": 8}, 1, {"CPU": 1, "GPU": 0}),
        ((4, "cuda"), {}, 4, {"CPU": 1, "GPU": 1}),  # scaled to zero
        ((3, "auto"), {"CPU": 2}, 3, {"CPU": 0.33, "GPU": 0}),
    ],
)
def test_workers_fit_the_cluster(asked, resources, workers, each):
    scaling = _scaling(*asked, resources, can_grow=True)
    assert (scaling.num_workers, scaling.resources_per_worker) == (workers, each)


def test_more_workers_than_a_machine_has_gpus_is_refused():
    with pytest.raises(InputError, match="this machine has 1"):
        _scaling(2, "auto", {"CPU": 8, "GPU": 1}, can_grow=False)
