"""A small task on generated features, for the tests of the training loop."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Span
from adpipe.models.model import RecipeSettings, with_weights
from adpipe.models.shot_encoder import ShotLstm
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore, StoredVideo
from adpipe.store.location import Location
from adpipe.training.objective import Example, Objective
from adpipe.training.training import Training

WIDTH = 6


def toy_training(root, train=13, validation=5, **options):
    """Videos of 3 to 29 rows, whose first value is raised inside the sponsor's span."""
    store, rng, examples = FeatureStore(Location.of(root)), np.random.default_rng(0), []
    for number in range(train + validation):
        rows = int(rng.integers(3, 30))
        start, end = sorted(rng.choice(rows + 1, 2, replace=False).tolist())
        values = rng.normal(size=(rows, WIDTH)).astype(np.float32)
        values[start:end, 0] += 3
        ref = FeatureRef(f"{number:024x}", "toy", "0")
        store.write(ref, FeatureRows(np.arange(rows), np.arange(rows) + 1, values))
        video = StoredVideo(store, ref.source, {"toy": ref})
        examples.append(Example(str(number), VideoTruth(sponsors=(Span(start, end),)), video))
    return Training(RecipeSettings(), examples[:train], examples[train:], store, **options)


class Network(torch.nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.dropout = torch.nn.Dropout(dropout)
        self.lstm = ShotLstm(WIDTH, 4)
        self.head = torch.nn.Linear(8, 1)
        self.unused = torch.nn.Linear(1, 1)

    def forward(self, rows, lengths):
        return self.head(torch.cat(self.lstm(self.dropout(rows), lengths)))[:, 0]


@dataclass(frozen=True)
class Toy(Objective):
    rate: float = 0.05
    adam: bool = False  # plain SGD shows a gradient of the wrong size, which Adam would hide
    noise: float = 0.0  # dropout, and augmentation
    # While this file exists, the process that starts the second epoch removes it and dies.
    fuse: str = field(default="", compare=False)

    def reads(self):
        return ["toy"]

    def preparation(self):
        return ()

    def prepare(self, example):
        rows, (span,) = example.read("toy"), example.truth.sponsors
        inside = (rows.start_s >= span.start_s) & (rows.start_s < span.end_s)
        yield {"rows": rows.values, "labels": inside.astype(np.float32)}

    def length(self, item):
        return len(item["rows"])

    def collate(self, items, rng):
        batch = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
        if rng is not None:
            batch["rows"] += self.noise * rng.standard_normal(batch["rows"].shape, np.float32)
        return batch | {"lengths": np.array([self.length(item) for item in items])}

    def network(self):
        return Network(self.noise)

    def optimizer(self, network):
        if self.adam:
            return torch.optim.Adam(network.parameters(), self.rate)
        return torch.optim.SGD(network.parameters(), self.rate, momentum=0.9)

    def rate_factor(self, epoch, epochs):
        if self.fuse and epoch >= 1:
            try:
                Path(self.fuse).unlink()
                os._exit(1)
            except FileNotFoundError:
                pass
        return 1 - epoch / epochs

    def loss(self, network, batch):
        logits, labels = network(batch["rows"], batch["lengths"].tolist()), batch["labels"]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        return loss, len(labels)


class ToyOnRayData(Toy):
    decodes_pictures = True


def loss_of(objective, weights, examples):
    """Worked out without the training loop."""
    batch = objective.collate([item for e in examples for item in objective.prepare(e)], None)
    tensors = {name: torch.from_numpy(array) for name, array in batch.items()}
    loss, weight = objective.loss(with_weights(objective.network(), weights), tensors)
    return loss.item() / weight


def largest_difference(one, other):
    assert one.keys() == other.keys()
    return max(np.abs(one[name] - other[name]).max() for name in one)
