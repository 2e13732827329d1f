"""Lays out the rapidocr wheel's copy of PP-OCRv6 small as PaddleOCR expects it, for offline use."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

DECODE = {"DecodeImage": {"channel_first": False, "img_mode": "BGR"}}


def build_ocr_models(folder):
    """Fills `folder` with det/ and rec/, and returns it."""
    import onnxruntime

    wheel = Path(find_spec("rapidocr").origin).parent / "models"
    recogniser = onnxruntime.InferenceSession(wheel / "PP-OCRv6_rec_small.onnx")
    characters = recogniser.get_modelmeta().custom_metadata_map["character"].splitlines()
    steps = {
        "det": (
            [{"DetResizeForTest": {}}, {"NormalizeImage": {"order": "hwc"}}, {"ToCHWImage": None}],
            {"name": "DBPostProcess"},
        ),
        "rec": (
            [{"RecResizeImg": {"image_shape": [3, 48, 320]}}],
            {"name": "CTCLabelDecode", "character_dict": characters},
        ),
    }
    for part, (before, after) in steps.items():
        (folder / part).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(wheel / f"PP-OCRv6_{part}_small.onnx", folder / part / "inference.onnx")
        config = {
            "Global": {"model_name": f"PP-OCRv6_small_{part}"},
            "PreProcess": {"transform_ops": [DECODE, *before]},
            "PostProcess": after,
        }
        text = json.dumps(config, ensure_ascii=False)  # JSON is YAML
        (folder / part / "inference.yml").write_text(text, encoding="utf-8")
    return folder
