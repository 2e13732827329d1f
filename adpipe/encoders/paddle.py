"""PaddleOCR on ONNX Runtime, kept off the network.

It is always handed local folders, so it asks none of its own hosts for weights. Its results are
never drawn, which is when it would download a font.
"""

import logging
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from adpipe.encoders.feature import Device
from adpipe.encoders.weights import cache_folder, pretrained
from adpipe.errors import InputError

HUB_MODELS = ("PaddlePaddle/PP-OCRv6_small_det_onnx", "PaddlePaddle/PP-OCRv6_small_rec_onnx")
LOWEST_CONFIDENCE = 0.8  # under this a "line" is mostly a texture
MOST_READERS = 8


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
