"""A file's black bars and, for HDR, its white: found first, from a few of its frames."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, takewhile

import av
import cv2
import numpy as np

from adpipe.errors import BadFile
from adpipe.media.frames import Frame, Look, Scaler, fit_inside
from adpipe.media.light import HDR_CURVES, SDR_WHITE_NITS, Developer
from adpipe.media.pyav_frames import read_frames
from adpipe.media.source import MediaFile

_SAMPLES, _FEWEST_SAMPLES, _OPENING_S = 24, 3, 4.0
_BOX, _OFF_CENTRE_PIXELS = (640, 640), 3
_LIT = 20  # of 255. Compression leaves bars a little above black.
_LEAST_BARS, _LEAST_PICTURE = 0.03, 0.25  # shares of a side
_BRIGHTEST_WHITE_NITS = 260.0  # BT.2408's white of 203 nits, with room for highlights


def survey(file: MediaFile, duration_s: float, beat: Callable[[], None]) -> Look:
    """Most files cost one frame: it is lit to its edges, and is not HDR."""
    scale, lit, peaks_nits = None, None, [SDR_WHITE_NITS]
    shares = (1.0, 1.0)
    with closing(_samples(replace(file, threads=1, warnings=[]), duration_s, beat)) as frames:
        for frame in frames:
            image = frame.image
            upright = (
                (image.height, image.width) if frame.turns % 2 else (image.width, image.height)
            )
            scale = scale or Scaler(*fit_inside(*upright, *_BOX), Look(), "POINT")
            is_lit = cv2.inRange(scale(frame), np.zeros(3), np.full(3, _LIT, float)) == 0
            lit = is_lit if lit is None else lit | is_lit
            shares = picture_shares(lit)
            if image.color_trc in HDR_CURVES:
                nits = Developer("POINT").nits(image, (64, 64))
                peaks_nits.append(float(np.percentile(nits.max(axis=2), 99)))
            elif shares == (1, 1) and lit.mean() > 0.8:
                break
    return Look(*shares, min(max(peaks_nits), _BRIGHTEST_WHITE_NITS))


def picture_shares(lit: np.ndarray) -> tuple[float, float]:
    """The shares of the width and height inside bars, from the pixels that were ever lit.

    Bars come in pairs, and may hold a logo or subtitles. What they frame is a large, mostly lit
    rectangle, which lettering on black is not.
    """
    height, width = lit.shape
    left, top = _bar(lit.mean(axis=0)), _bar(lit.mean(axis=1))
    inside = lit[top : height - top, left : width - left]
    shares = inside.shape[1] / width, inside.shape[0] / height
    outside = (lit.sum() - inside.sum()) / max(lit.size - inside.size, 1)
    is_framed = min(shares) >= _LEAST_PICTURE and inside.mean() > 0.6 and outside < 0.15
    return shares if is_framed else (1.0, 1.0)


def _bar(lit_shares: np.ndarray) -> int:
    is_picture = lit_shares >= lit_shares.max() / 2
    narrower, wider = sorted([int(is_picture.argmax()), int(is_picture[::-1].argmax())])
    bar = wider if wider - narrower <= _OFF_CENTRE_PIXELS else narrower
    return bar if 2 * bar >= _LEAST_BARS * len(lit_shares) else 0


def _samples(file: MediaFile, duration_s: float, beat: Callable[[], None]) -> Generator[Frame]:
    """Keyframes from all through the file; if it has few, its opening seconds too."""
    count = 0
    # The full pass that follows says what is wrong with a file.
    with suppress(BadFile, av.FFmpegError):
        for frame in read_frames(file, keyframes_s=duration_s / _SAMPLES):
            beat()
            count += 1
            yield frame
        if count < _FEWEST_SAMPLES:
            opening = takewhile(lambda frame: frame.start_s < _OPENING_S, read_frames(file))
            yield from islice(opening, 12, None, 12)
