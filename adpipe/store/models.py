"""Model folders: safetensors weights and a JSON card. Nothing is unpickled."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from adpipe.errors import Damaged, InputError
from adpipe.store.formats import digest, document_in, read_document, write_document
from adpipe.store.location import Location

CARD_NAME = "model.json"


@dataclass(frozen=True)
class ModelCard:
    """All that planning needs to know of a model, without loading it."""

    recipe: str
    task: str
    features: dict[str, dict[str, Any]]  # name -> the definition that it was trained on
    settings: dict[str, Any]  # the recipe's settings
    learned: dict[str, Any] = field(default_factory=dict)  # thresholds and the like
    optional_features: list[str] = field(default_factory=list)  # used only where already stored
    tags: list[str] = field(default_factory=list)  # in the order of the network's outputs
    metrics: dict[str, Any] = field(default_factory=dict)
    trained_on: list[str] = field(default_factory=list)  # content hashes
    licence: str = ""  # terms that a run's summary repeats; empty for none
    provenance: dict[str, Any] = field(default_factory=dict)  # the data and command, by name
    weights_sha256: str = ""


@dataclass(frozen=True)
class ModelFolder:
    location: Location
    card: ModelCard

    @property
    def id(self) -> str:
        """Changes whenever the model's predictions could."""
        card = self.card
        identity = digest(card.weights_sha256, card.settings, card.learned, card.tags)
        return f"{card.recipe}-{identity[:12]}"

    @staticmethod
    def open(location: Location) -> ModelFolder:
        document = document_in(location, CARD_NAME)
        if document is None:
            raise InputError(f"{location}: not a model folder (it has no {CARD_NAME})")
        try:
            return ModelFolder(location, ModelCard(**document))
        except TypeError:
            raise InputError(f"{location / CARD_NAME}: not an adpipe model card") from None

    @staticmethod
    def save(location: Location, card: ModelCard, weights: dict[str, np.ndarray]) -> ModelFolder:
        data = safetensors.numpy.save({name: np.array(a, order="C") for name, a in weights.items()})
        card = ModelCard(**{**asdict(card), "weights_sha256": hashlib.sha256(data).hexdigest()})
        return ModelFolder(location, card)._write(data)

    def copy_to(self, location: Location) -> ModelFolder:
        return ModelFolder(location, self.card)._write(self._weight_bytes())

    def is_whole(self) -> bool:
        with suppress(InputError):
            return ModelFolder.open(self.location).id == self.id and bool(self._weight_bytes())
        return False

    def weights(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self._weight_bytes())

    @property
    def _weights_file(self) -> Location:
        return self.location / f"weights-{self.card.weights_sha256[:12]}.safetensors"

    def _weight_bytes(self) -> bytes:
        try:
            data = self._weights_file.read()
        except FileNotFoundError:
            raise Damaged(f"{self._weights_file}: missing from the model folder") from None
        if hashlib.sha256(data).hexdigest() != self.card.weights_sha256:
            raise Damaged(f"{self._weights_file}: damaged (its checksum is not the card's)")
        return data

    def _write(self, data: bytes) -> ModelFolder:
        # The card names its weights and is written after them, so a model is replaced in one step.
        previous = None
        with suppress(Damaged):
            previous = read_document(self.location / CARD_NAME)
        self._weights_file.write(data)
        write_document(self.location / CARD_NAME, asdict(self.card))
        if previous and previous["weights_sha256"] != self.card.weights_sha256:
            ModelFolder(self.location, ModelCard(**previous))._weights_file.remove()
        return self


def starter_model(task: str) -> ModelFolder | None:
    """The model that the package holds for a task."""
    folder = Path(__file__).parents[1] / "starters" / task
    return ModelFolder.open(Location.of(folder)) if folder.is_dir() else None
