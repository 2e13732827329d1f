"""`ocr`: the text on a shot's three keyframes, and its mean BERT state."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

import numpy as np

from adpipe.encoders.feature import Device, Encoder, Feature, FeatureSettings, each
from adpipe.encoders.paddle import HUB_MODELS, LOWEST_CONFIDENCE, load_reader, model_folders
from adpipe.encoders.weights import identity, pretrained
from adpipe.media.records import Needs, ShotChunk, View
from adpipe.store.feature_rows import FeatureRows

VIEW = View(640, 640, keep_shape=True)
# One changed character of a subtitle moves about a hundred values this far; compression none.
_CHANGED_LEVEL, _CHANGED_VALUES = 64, 30


def feature(settings: FeatureSettings) -> Feature:
    return Feature(
        name="ocr",
        definition={
            "reader": identity(settings.ocr_models) if settings.ocr_models else list(HUB_MODELS),
            "text_model": identity(settings.text_model),
            "longest_side": VIEW.width,
            "lowest_confidence": LOWEST_CONFIDENCE,
            "revision": 1,
        },
        load=partial(_load, settings),
        reads=(ShotChunk,),
        needs=Needs(shots=True, views=frozenset({VIEW})),
        upstream="shots",
        prepare=partial(_prepare, settings),
        cpu_s=0.2,
        stored_bytes=600,
    )


def shot_text(keyframes: np.ndarray, read: Callable[[np.ndarray], list[str]]) -> str:
    """Each line of the frames once, in reading order. An unchanged frame is not read again."""
    distinct: list[np.ndarray] = []
    for frame in keyframes:
        if all(_differ(frame, seen) for seen in distinct):
            distinct.append(frame)
    return "\n".join(dict.fromkeys(line for frame in distinct for line in read(frame)))


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    distance = np.maximum(one, other) - np.minimum(one, other)
    return bool(np.count_nonzero(distance > _CHANGED_LEVEL) > _CHANGED_VALUES)


def _prepare(settings: FeatureSettings, device: Device) -> None:
    model_folders(settings.ocr_models)
    pretrained(settings.text_model)


def _load(settings: FeatureSettings, device: Device) -> Encoder:
    read = load_reader(settings.ocr_models, device)
    embed = _load_text_model(settings.text_model, device)

    def rows(chunk: ShotChunk) -> FeatureRows:
        if not len(chunk.start_s):
            return FeatureRows()
        with ThreadPoolExecutor(device.threads) as pool:
            texts = list(pool.map(partial(shot_text, read=read), chunk.keyframes[VIEW]))
        return FeatureRows(chunk.start_s, chunk.end_s, np.stack([*map(embed, texts)]), texts)

    return each(rows)(device)


def _load_text_model(name: str, device: Device) -> Callable[[str], np.ndarray]:
    """Texts go one at a time: reading them costs far more than batching would save."""
    import torch
    from transformers import AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    folder = pretrained(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder, use_safetensors=True).eval().to(device.kind)
    longest = min(tokenizer.model_max_length, model.config.max_position_embeddings)

    @lru_cache(maxsize=256)  # a logo or a small print stays through many shots
    def embed(text: str) -> np.ndarray:
        if not text:
            return np.zeros(model.config.hidden_size, np.float16)
        tokens = tokenizer(text, truncation=True, max_length=longest, return_tensors="pt")
        with torch.inference_mode():
            states = model(**tokens.to(device.kind)).last_hidden_state
        return states[0].mean(0).half().cpu().numpy()

    return embed
