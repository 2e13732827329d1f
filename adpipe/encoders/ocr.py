"""`ocr`: the text on a shot's three keyframes, and a text model's mean state of it.

PaddleOCR reads it, on ONNX Runtime. It is always handed local folders, so it asks none of its own
hosts for weights. Its results are never drawn, which is when it would download a font.
"""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from adpipe.encoders.feature import Encoder, Feature, each
from adpipe.errors import InputError
from adpipe.media.chunks import Needs, ShotChunk, View
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import building, cache_folder, identity, pretrained
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

VIEW = View(640, 640, keep_shape=True)
# One changed character of a subtitle moves about a hundred values this far; compression none.
_CHANGED_LEVEL, _CHANGED_VALUES = 64, 30

HUB_MODELS = ("PaddlePaddle/PP-OCRv6_small_det_onnx", "PaddlePaddle/PP-OCRv6_small_rec_onnx")
LOWEST_CONFIDENCE = 0.8  # under this a "line" is mostly a texture
MOST_READERS = 8


def feature(settings: Settings) -> Feature:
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


def _prepare(settings: Settings, device: Device) -> None:
    model_folders(settings.ocr_models)
    pretrained(settings.text_model)


def _load(settings: Settings, device: Device) -> Encoder:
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

    with building:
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


def model_folders(ocr_models: str) -> list[Path]:
    """The detector's folder and the recogniser's."""
    if not (find_spec("paddleocr") and find_spec("onnxruntime")):
        raise InputError(
            "the feature `ocr` needs PaddleOCR: run `pip install '.[ocr]'` in adpipe's folder"
        )
    if not ocr_models:
        return [pretrained(name) for name in HUB_MODELS]
    folders = [Path(ocr_models).expanduser() / part for part in ("det", "rec")]
    for file in (f / name for f in folders for name in ("inference.onnx", "inference.yml")):
        if not file.is_file():
            raise InputError(
                f"{file}: missing. A folder of OCR models holds det/ and rec/, each with "
                "inference.onnx and inference.yml"
            )
    return folders


def load_reader(ocr_models: str, device: Device) -> Callable[[np.ndarray], list[str]]:
    """A function from an RGB picture to its lines of text, from the top down.

    Call it from several threads to use several cores: each call runs on one, because the idle
    threads of ONNX Runtime's own pools spin, and the detector's would slow the recogniser's.
    """
    folders = model_folders(ocr_models)
    idle: SimpleQueue[Any] = SimpleQueue()
    for _ in range(min(device.threads, MOST_READERS)):
        idle.put(_pipeline(*folders, on_cuda=device.kind == "cuda"))

    def read(picture: np.ndarray) -> list[str]:
        pipeline = idle.get()
        try:
            [page] = pipeline.predict(np.ascontiguousarray(picture[..., ::-1]))
        finally:
            idle.put(pipeline)
        return [line.strip() for line in page["rec_texts"] if line.strip()]

    return read


def _pipeline(detector: Path, recogniser: Path, *, on_cuda: bool) -> Any:
    os.environ.setdefault("PADDLE_PDX_CACHE_HOME", str(cache_folder() / "paddlex"))
    import onnxruntime
    from paddleocr import PaddleOCR

    logging.getLogger("paddlex").setLevel(logging.ERROR)
    has_cuda = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    return PaddleOCR(
        engine="onnxruntime",
        engine_config={"intra_op_num_threads": 1, "inter_op_num_threads": 1},
        device="gpu" if on_cuda and has_cuda else "cpu",
        text_detection_model_name=_model_name(detector),
        text_detection_model_dir=str(detector),
        text_recognition_model_name=_model_name(recogniser),
        text_recognition_model_dir=str(recogniser),
        text_recognition_batch_size=1,  # a batch is padded to its longest line
        text_rec_score_thresh=LOWEST_CONFIDENCE,
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
    )


def _model_name(folder: Path) -> str:
    import yaml

    file = folder / "inference.yml"
    try:
        return yaml.load(file.read_bytes(), yaml.CSafeLoader)["Global"]["model_name"]
    except (yaml.YAMLError, KeyError, TypeError):
        raise InputError(f"{file}: not PaddleOCR's (it has no Global.model_name)") from None
