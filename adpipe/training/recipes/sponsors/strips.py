"""Stretches of steps with their labels, which can be cut and joined like film."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Strip:
    inputs: Mapping[str, np.ndarray]  # (steps, width) by feature
    inside: np.ndarray  # (steps,) the share of the step that is in a read
    known: np.ndarray  # (steps,) 0 where the label is not to be learned from

    def __len__(self) -> int:
        return len(self.inside)

    def __getitem__(self, steps: slice | np.ndarray) -> Strip:
        inputs = {name: values[steps] for name, values in self.inputs.items()}
        return Strip(inputs, self.inside[steps], self.known[steps])

    @staticmethod
    def join(strips: Sequence[Strip]) -> Strip:
        return Strip(
            {name: np.concatenate([s.inputs[name] for s in strips]) for name in strips[0].inputs},
            np.concatenate([strip.inside for strip in strips]),
            np.concatenate([strip.known for strip in strips]),
        )

    @staticmethod
    def from_item(item: Mapping[str, np.ndarray]) -> Strip:
        inputs = {name: item[name] for name in item if name not in ("inside", "known")}
        return Strip(inputs, item["inside"], item["known"])

    def as_item(self) -> dict[str, np.ndarray]:
        return {**self.inputs, "inside": self.inside, "known": self.known}

    def reads(self) -> list[slice]:
        edges = np.flatnonzero(np.diff(self.inside >= 0.5, prepend=False, append=False))
        return [slice(start, end) for start, end in edges.reshape(-1, 2).tolist()]
