import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from adpipe.errors import AdpipeError, InputError
from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Span
from adpipe.store.location import Location
from adpipe.training import shards
from adpipe.training.batching import plan_batches
from adpipe.training.objective import Schedule
from tests.training.toy import Toy, largest_difference, loss_of, toy_training

NOISY = Toy(adam=True, noise=0.2)
SCHEDULE = Schedule(epochs=4, batch_size=4, patience=3, clip_norm=1.0)


def watched(training, stop_after=None):
    """The training, and the list that gets the number of each epoch that it trains."""
    epochs = []

    def observer(name, schedule, history):
        epochs.append(len(history))
        if len(history) == stop_after:
            raise KeyboardInterrupt

    return replace(training, observer=observer), epochs


def interrupt(training):
    with pytest.raises(KeyboardInterrupt):
        watched(training, stop_after=1)[0].fit("toy", NOISY, SCHEDULE)


def test_learns_and_logs(tmp_path):
    training = toy_training(tmp_path)
    fitted = training.fit("toy", Toy(adam=True), Schedule(8, 4))
    assert fitted.validation_loss < 0.3 < fitted.history[0].validation_loss
    assert fitted.validation_loss == pytest.approx(
        loss_of(Toy(), fitted.weights, training.validation)
    )
    (logs,) = tmp_path.glob("training/logs/run/toy-*")
    logged = EventAccumulator(str(logs)).Reload().Scalars("loss/train")
    assert [event.step for event in logged] == list(range(1, 9))
    assert [e.value for e in logged] == pytest.approx([e.train_loss for e in fitted.history])


@pytest.mark.parametrize("place", ["tmp_path", "s3"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(request, tmp_path, place):
    unbroken = toy_training(tmp_path / "unbroken").fit("toy", NOISY, SCHEDULE)
    training = toy_training(f"{request.getfixturevalue(place)}/broken")
    interrupt(training)
    training, epochs = watched(training)
    resumed = training.fit("toy", NOISY, SCHEDULE)
    assert epochs == [2, 3, 4]
    assert largest_difference(resumed.weights, unbroken.weights) == 0
    assert resumed.validation_loss == unbroken.validation_loss


@pytest.mark.parametrize("change", ["seed", "truth", "videos", "objective", "schedule", "initial"])
def test_a_changed_run_starts_again(tmp_path, change):
    training = toy_training(tmp_path)
    interrupt(training)
    retold = replace(training.train[0], truth=VideoTruth(sponsors=(Span(0, 0.5),)))
    changed = {
        "seed": lambda: 1,
        "truth": lambda: [retold, *training.train[1:]],
        "videos": lambda: training.train[1:],
        "objective": lambda: replace(NOISY, rate=0.01),
        "schedule": lambda: replace(SCHEDULE, batch_size=5),
        "initial": lambda: training.fit("other", Toy(), Schedule(1, 8)).weights,
    }[change]()
    name = "train" if change in ("truth", "videos") else change
    watching, epochs = watched(training)
    watching.fit("toy", **{"objective": NOISY, "schedule": SCHEDULE, name: changed})
    assert epochs[0] == 1


def test_the_same_fit_under_another_name_trains_nothing(tmp_path):
    first = toy_training(tmp_path).fit("one", NOISY, SCHEDULE)
    training, epochs = watched(toy_training(tmp_path))
    assert largest_difference(training.fit("other", NOISY, SCHEDULE).weights, first.weights) == 0
    assert epochs == []


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    training = toy_training(tmp_path, train=2)
    fitted = training.fit("toy", Toy(adam=True, rate=0.2), Schedule(60, 4, patience=3))
    losses = [epoch.validation_loss for epoch in fitted.history]
    assert len(losses) == fitted.kept_epoch + 3 < 60
    assert loss_of(Toy(), fitted.weights, training.validation) == pytest.approx(
        min(losses), rel=1e-5
    )


def test_early_stopping_waits_for_the_least_steps(tmp_path):
    training, objective = toy_training(tmp_path, train=2), Toy(adam=True, rate=0.2)
    early = training.fit("toy", objective, Schedule(60, 1, patience=3))
    epochs = len(early.history) + 5
    late = training.fit("toy", objective, Schedule(60, 1, patience=3, least_steps=2 * epochs))
    assert late.kept_epoch >= epochs


class Tethered(Toy):
    def tethers(self, network):
        return [(network.head.weight, 20.0), (network.unused.weight, 20.0)]


def test_a_tether_holds_a_weight_near_its_start_even_across_an_interruption(tmp_path):
    training = toy_training(tmp_path / "whole")
    start = training.fit("start", Toy(), Schedule(1, 4)).weights
    free, held = (training.fit("toy", toy, SCHEDULE, initial=start) for toy in (Toy(), Tethered()))
    moved = [
        np.abs(fit.weights["head.weight"] - start["head.weight"]).max() for fit in (free, held)
    ]
    assert moved[1] < moved[0] / 5

    training = toy_training(tmp_path / "interrupted")
    with pytest.raises(KeyboardInterrupt):
        watched(training, stop_after=2)[0].fit("toy", Tethered(), SCHEDULE, initial=start)
    resumed = training.fit("toy", Tethered(), SCHEDULE, initial=start)
    assert largest_difference(resumed.weights, held.weights) == 0


def test_without_validation_every_epoch_runs(tmp_path):
    fitted = toy_training(tmp_path, validation=0).fit("toy", Toy(), Schedule(3, 4, patience=1))
    assert (len(fitted.history), fitted.kept_epoch, fitted.validation_loss) == (3, 3, None)


def test_faults_are_named(tmp_path):
    training = toy_training(tmp_path)
    with pytest.raises(AdpipeError, match="try a lower rate"):
        training.fit("toy", Toy(rate=float("inf")), Schedule(2, 4))
    with pytest.raises(InputError, match="none of the 0 training videos"):
        training.fit("toy", Toy(), SCHEDULE, train=[])
    with pytest.raises(InputError, match="do not fit"):
        training.fit("toy", Toy(), SCHEDULE, initial={"head.weight": np.zeros(3)})


def test_folds_and_epochs_read_each_stored_object_once(s3, monkeypatch):
    training = toy_training(s3)
    training = replace(training, pool=[*training.train, *training.validation])
    reads = []
    for method in ("read", "copy_into"):
        real = getattr(Location, method)
        monkeypatch.setattr(
            Location, method, lambda at, *a, real=real: reads.append(at.name) or real(at, *a)
        )
    training.fit("one", Toy(), SCHEDULE)
    training.fit(
        "other", Toy(rate=0.1), SCHEDULE, train=training.validation, validation=training.train
    )
    assert sum(name.endswith(".arrow") for name in reads) == len(training.pool)
    assert sum(name.endswith(".shard") for name in reads) == 2


class Bulky(Toy):
    def prepare(self, example):
        for item in super().prepare(example):
            yield item | {"bulk": np.zeros(200_000, np.uint8)}


def test_memory_holds_only_a_little_of_the_features(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1 << 20)
    training = toy_training(tmp_path, train=200)
    training.fit("imports", Toy(), Schedule(1, 100))
    tracemalloc.start()
    training.fit("bulky", Bulky(), Schedule(1, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 200_000 / 4


def test_items_come_back_as_they_were_stored(tmp_path):
    item = {
        "jpegs": np.array([b"a\0", b"", b"\0bc"], object),
        "none": np.array([], object),
        "empty": np.zeros((0, 3), np.float16),
        "number": np.array(7),
        "strided": np.eye(3, dtype=bool)[::2],
    }

    class Odd(Toy):
        def prepare(self, example):
            return [item, item]

        def length(self, item):
            return 1

    stem = Location.of(tmp_path / "pack")
    items = shards.join([(stem, shards.pack(Odd(), toy_training(tmp_path).train[:1], stem), [0])])
    (read,) = items.read(np.array([1]), "")
    assert read.keys() == item.keys()
    for name, array in item.items():
        np.testing.assert_array_equal(read[name], array, strict=True)


@given(st.lists(st.integers(1, 500), max_size=300), st.integers(1, 9), st.booleans())
def test_batches_hold_every_item_once_within_their_limits(lengths, size, shuffled):
    lengths = np.array(lengths, int)
    rng = np.random.default_rng(0) if shuffled else None
    batches = plan_batches(lengths, Schedule(1, size, most_rows=400), rng)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or (len(batch) <= size and len(batch) * lengths[batch].max() <= 400)


def test_buckets_keep_padding_low():
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(4, 1, 5000).astype(int) + 1
    batches = plan_batches(lengths, Schedule(1, 16), rng)
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.6 * lengths.sum()
