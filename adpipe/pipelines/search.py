"""`adpipe search`: opens the tables' indexes, embeds what is asked, and ranks."""

import io
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from adpipe.encoders import siglip
from adpipe.encoders.siglip_phrases import quick_embedder
from adpipe.errors import AdpipeError, InputError
from adpipe.media.chunks import SQUARE_VIEW
from adpipe.models.scenes.matching import embed_queries
from adpipe.outputs.search import Moment, Phrase, Ranker
from adpipe.outputs.search.passages import MeaningEmbedder
from adpipe.runners.machine import usable_cores
from adpipe.runtimes import load_network
from adpipe.runtimes.network import Device, Runtime
from adpipe.settings import Settings
from adpipe.stages.indexing import COLUMNS, Indexes, Reader
from adpipe.store.location import Location
from adpipe.store.tables import Tables
from adpipe.store.vector_segments import has_vectors

LONGEST_PHRASE, MOST_RESULTS = 1000, 10_000
_LARGEST_IMAGE_BYTES = 100 << 20
_EMBEDDERS: dict[str, Callable[[Device], Any]] = {
    "pictures": quick_embedder,
    "words": MeaningEmbedder,
}


class Search:
    """Stays ready between questions, and follows the tables when a run changes them."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._device = tables, Device("cpu", usable_cores())
        self._opened: tuple[object, Ranker] | None = None
        self._networks: dict[Callable[[Device], Any], Any] = {}

    def __call__(
        self, phrase: str | None, image: Location | None, like: str | None, limit: int
    ) -> list[Moment]:
        if sum(asked is not None for asked in (phrase, image, like)) != 1:
            raise InputError("give one thing to search for: a phrase, an image or a moment")
        if not 1 <= limit <= MOST_RESULTS:
            raise InputError(f"the limit is {limit}; it must be from 1 to {MOST_RESULTS:,}")
        try:
            return self._find(phrase, image, like, limit)
        except FileNotFoundError:  # a run has joined segments of the index meanwhile
            self._opened = None
            return self._find(phrase, image, like, limit)

    def _find(
        self, phrase: str | None, image: Location | None, like: str | None, limit: int
    ) -> list[Moment]:
        if phrase is not None:
            return self._by_phrase(phrase.strip(), limit)
        if image is None:
            return self._ranker().by_moment(*_moment(like or ""), limit)
        picture, ranker = _picture(image), self._ranker()
        if not ranker.pictures.is_live.any():
            raise InputError(f"{self._tables.root}: these tables have no pictures to search")
        [vector] = self._network(_picture_tower)([picture])
        return ranker.by_picture(vector / np.linalg.norm(vector), limit)

    def embeddings(self) -> pa.Table:
        index, batches = self._ranker().pictures, []
        vector = pa.list_(pa.float16(), siglip.WIDTH)
        names = {"video_id": pa.string(), "shot_index": pa.int32()}
        times = dict.fromkeys(["start_s", "end_s"], pa.float64())
        schema = pa.schema(names | times | {"embedding": vector})
        for rows, vectors in index.blocks():
            values = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), type=vector)
            places = index.videos_of(rows), index.places_of(rows)
            columns = [*places, index.start_s[rows], index.end_s[rows], values]
            batches.append(pa.record_batch(columns, schema=schema))
        return pa.Table.from_batches(batches, schema)

    def _by_phrase(self, text: str, limit: int) -> list[Moment]:
        if not 0 < len(text) <= LONGEST_PHRASE:
            raise InputError(f"a phrase must have from 1 to {LONGEST_PHRASE:,} characters")
        with ThreadPoolExecutor(len(_EMBEDDERS)) as pool:  # they load while the indexes open
            loading = [
                pool.submit(self._network, load)
                for name, load in _EMBEDDERS.items()
                if load not in self._networks and has_vectors(self._tables.index_folder / name)
            ]
            ranker, pictured, said = self._ranker(), None, None
        for network in loading:
            network.result()
        if ranker.pictures.is_live.any():
            pictured = embed_queries([text], self._network(quick_embedder))
        if ranker.words.is_live.any():
            said = self._network(MeaningEmbedder)(text)
        return ranker.by_phrase(Phrase(text, pictured, said), limit)

    def _network(self, load: Callable[[Device], Any]) -> Any:
        """One that failed to load is tried again by the next question."""
        if load not in self._networks:
            self._networks[load] = load(self._device)
        return self._networks[load]

    def _ranker(self) -> Ranker:
        state = (self._tables.root / "videos").files(), self._tables.completion_marker.stat()
        if self._opened is None or self._opened[0] != state:
            self._opened = state, self._open()
        return self._opened[1]

    def _open(self) -> Ranker:
        """Adds to the indexes what they lack: in the tables if it may, or else for itself."""
        tables, marker = self._tables, self._tables.require()
        videos = {row["video_id"]: row for row in tables.whole_videos(COLUMNS).to_pylist()}
        indexes = Indexes.open([tables.index_folder], videos)
        if lacking := {video_id for index in indexes for video_id in index.lacking()}:
            store = tables.store(marker)
            store.require()
            print(f"Indexing {len(lacking):,} videos from the store", file=sys.stderr)
            settings = Settings.of(store=store.root, **marker["feature_settings"])
            reader = Reader(tables, settings, videos)
            try:
                indexes = reader.completed(indexes)
            except AdpipeError:
                folders = [tables.index_folder, Location.of(self._scratch.name)]
                indexes = reader.completed(Indexes.open(folders, videos))
        return Ranker(tables, videos, *indexes)

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="adpipe-")


def _picture_tower(device: Device) -> Runtime:
    return load_network(siglip.SIGLIP, device)


def _moment(like: str) -> tuple[str, float]:
    video_id, _, seconds = like.rpartition("@")
    try:
        if video_id:
            return video_id, float(seconds)
    except ValueError:
        pass
    raise InputError(f"{like}: a moment is a video's id and its seconds, as in ads/bike.mp4@12.5")


def _picture(file: Location) -> np.ndarray:
    from PIL import Image, ImageOps

    if not (listed := file.stat()):
        raise InputError(f"{file}: no such file")
    if listed.size > _LARGEST_IMAGE_BYTES:
        raise InputError(
            f"{file}: is over {_LARGEST_IMAGE_BYTES >> 20} MB, too large for a picture"
        )
    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(file.read()))).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError(f"{file}: is not a picture that can be read") from None
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return np.array(on_white.convert("RGB").resize(SQUARE_VIEW[:2]))
