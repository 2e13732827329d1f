"""RGB pictures to and from JPEG."""

from collections.abc import Iterable

import cv2
import numpy as np


def encode_jpeg(picture: np.ndarray, quality: int) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decode_jpegs(jpegs: Iterable[bytes]) -> np.ndarray:
    """Pictures of one size, as uint8 (pictures, height, width, 3)."""
    decoded = [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) for jpeg in jpegs]
    return np.array([cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB) for bgr in decoded], np.uint8)
