"""A decoded picture of any colour space, as the 8-bit RGB that an ordinary screen would show.

FFmpeg's scaler applies the range and the usual matrices. The rest is done here, on the scaled
picture. Numbers that name matrices, curves and primaries are those of ITU-T H.273.
"""

from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc, VideoReformatter

SDR_WHITE_NITS = 100.0
HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

_SCALERS_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_YCGCO, _CONSTANT_LUMINANCE, _ICTCP = 8, 10, 14
_TO_SIGNALS = {
    _YCGCO: np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]]),
    _ICTCP: np.linalg.inv([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) * 4096,
}
_LMS_TO_BT2020 = np.linalg.inv([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) * 4096
_P3_TO_BT709 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
_TO_BT709: dict[int, np.ndarray] = {
    ColorPrimaries.BT2020: np.array(
        [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
    ),
    ColorPrimaries.SMPTE431: _P3_TO_BT709,
    ColorPrimaries.SMPTE432: _P3_TO_BT709,
}
_OWN_CURVES = (*HDR_CURVES, ColorTrc.LINEAR, ColorTrc.LOG, ColorTrc.LOG_SQRT)
_GAMMA = 2.4
_KNEE = 0.75  # of white. Brighter light is squeezed into what is left.


class Developer:
    """Scales and converts pictures. It keeps its filters from one to the next."""

    def __init__(self, interpolation: str) -> None:
        self._reformatter, self._interpolation = VideoReformatter(), interpolation

    def rgb(self, image: av.VideoFrame, size: tuple[int, int], white_nits: float) -> np.ndarray:
        """uint8 (height, width, 3). `white_nits` is the light that is white in an HDR picture."""
        is_plain = image.color_trc not in _OWN_CURVES and image.color_primaries not in _TO_BT709
        if is_plain and image.colorspace not in _TO_SIGNALS:
            return self._scaled(image, size, "rgb24")
        light = self.nits(image, size)
        if image.color_trc in HDR_CURVES:
            light /= white_nits
            # All channels by one factor, so that highlights keep their hue.
            peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
            light *= ((1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak)[..., None]
        else:
            light /= SDR_WHITE_NITS
        return cv2.convertScaleAbs(cv2.pow(light, 1 / _GAMMA), alpha=255)

    def nits(self, image: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """float32 (height, width, 3): linear light, in BT.709's primaries."""
        if image.colorspace in _TO_SIGNALS and not image.format.is_rgb:
            planes = self._scaled(image, size, "yuv444p16le", dst_color_range="MPEG")
            signals = ((planes / 256 - [16, 128, 128]) / [219, 224, 224]).astype(np.float32)
            signals = cv2.transform(signals, _TO_SIGNALS[image.colorspace])
            codes = (signals.clip(0, 1) * 65535).astype(np.uint16)
        else:
            codes = self._scaled(image, size, "rgb48le")
        light = _nits_of_codes(image.color_trc).take(codes)
        if image.colorspace == _ICTCP:
            light = cv2.transform(light, _LMS_TO_BT2020)
        if image.color_primaries in _TO_BT709:
            light = cv2.transform(light, _TO_BT709[image.color_primaries])
        return np.maximum(light, 0)

    def _scaled(
        self, image: av.VideoFrame, size: tuple[int, int], pixels: str, **options: Any
    ) -> np.ndarray:
        # The scaler refuses a matrix that it lacks, even where it need not apply it.
        nearest = None
        if image.colorspace not in _SCALERS_MATRICES:
            is_wide = (
                image.colorspace == _CONSTANT_LUMINANCE
                or image.color_primaries == ColorPrimaries.BT2020
            )
            nearest = Colorspace.BT2020 if is_wide else Colorspace.ITU709
        scaled = self._reformatter.reformat(
            image, *size, pixels, nearest, nearest, self._interpolation, threads=1, **options
        )
        return scaled.to_ndarray(channel_last=True)


@cache
def _nits_of_codes(curve: int) -> np.ndarray:
    """The light of each 16-bit code. PQ and HLG are BT.2100's, HLG on a screen of 1,000 nits."""
    signal = np.linspace(0, 1, 65536)
    match curve:
        case ColorTrc.SMPTE2084:
            root = signal ** (32 / 2523)
            ratio = (root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)
            nits = 10_000 * ratio ** (8192 / 1305)
        case ColorTrc.ARIB_STD_B67:
            bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
            nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
        case ColorTrc.LINEAR:
            nits = SDR_WHITE_NITS * signal
        case ColorTrc.LOG | ColorTrc.LOG_SQRT:
            nits = SDR_WHITE_NITS * 10 ** ((signal - 1) * (2 if curve == ColorTrc.LOG else 2.5))
        case _:
            nits = SDR_WHITE_NITS * signal**_GAMMA
    return nits.astype(np.float32)
