"""Turns drawn shots into a video with a tune, and their words into its captions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate
from textwrap import wrap
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image

from adpipe.demo.canvas import WIDTH, Canvas

SIZE, FPS, SAMPLE_RATE = (640, 360), 12, 16_000


class Mover(NamedTuple):
    """Something in front of the backdrop. `path` says how far it is from where it was drawn."""

    draw: Callable[[Canvas], None]
    path: Callable[[float], tuple[float, float]] = lambda time_s: (0, 0)


class Tune(NamedTuple):
    notes: Sequence[int]  # semitones above middle C, played round and round
    note_s: float
    level: float


@dataclass(frozen=True)
class Shot:
    backdrop: Callable[[], Image.Image]
    seconds: float  # in halves
    said: str = ""
    movers: Sequence[Mover] = ()
    quiet_s: float = 0  # at its end


class Part(NamedTuple):
    """An ad, or a stretch of programme."""

    tune: Tune
    shots: Sequence[Shot]

    @property
    def seconds(self) -> float:
        return sum(shot.seconds for shot in self.shots)


def starts_s(pieces: Sequence[Shot] | Sequence[Part]) -> list[float]:
    return [0, *accumulate(piece.seconds for piece in pieces[:-1])]


def film(parts: Sequence[Part]) -> bytes:
    file = BytesIO()
    with av.open(file, "w", format="mp4") as container:
        video = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "21"})
        video.width, video.height = SIZE
        audio = container.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="mono")
        for part, start_s in zip(parts, starts_s(parts), strict=True):
            sound = av.AudioFrame.from_ndarray(_played(part)[None], "fltp", "mono")
            sound.sample_rate, sound.pts = SAMPLE_RATE, round(start_s * SAMPLE_RATE)
            container.mux(audio.encode(sound))
            for picture in (picture for shot in part.shots for picture in _pictures(shot)):
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "yuv420p")))
        container.mux([*audio.encode(), *video.encode()])
    return file.getvalue()


def captions(parts: Sequence[Part]) -> bytes:
    cues, shots = ["WEBVTT"], [shot for part in parts for shot in part.shots]
    for shot, start_s in zip(shots, starts_s(shots), strict=True):
        lines = wrap(shot.said, 64, break_on_hyphens=False)
        letters = np.cumsum([0, *map(len, lines)])
        times_s = start_s + (shot.seconds - shot.quiet_s) * letters / max(letters[-1], 1)
        clocks = [f"{int(t // 60):02}:{t % 60:06.3f}" for t in times_s.round(3)]
        cues += [f"{clocks[n]} --> {clocks[n + 1]}\n{line}" for n, line in enumerate(lines)]
    return "\n\n".join([*cues, ""]).encode()


def _pictures(shot: Shot) -> Iterator[np.ndarray]:
    """In YUV. The camera moves slowly in. Shrinking a drawing smooths its edges."""
    still, shrunk = np.asarray(shot.backdrop().reduce(2)), SIZE[0] / WIDTH
    middle = np.array(still.shape[1::-1]) / 2
    cut_outs = [(*_cut_out(mover.draw), mover.path) for mover in shot.movers]
    held = 1 if cut_outs else 3  # frames: the camera alone moves under a pixel in that time
    for time_s in np.arange(0, shot.seconds * FPS, held) / FPS:
        scale = 2 * shrunk * (1.01 + 0.005 * time_s)
        shift = np.array(SIZE) / 2 - scale * middle
        warp = np.column_stack([scale * np.eye(2), shift])
        image = Image.fromarray(cv2.warpAffine(still, warp, SIZE))
        for cut_out, corner, path in cut_outs:
            x, y = (corner + np.array(path(time_s)) * shrunk).round()
            image.paste(cut_out, (int(x), int(y)), cut_out)
        yield from [cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2YUV_I420)] * held


def _cut_out(draw: Callable[[Canvas], None]) -> tuple[Image.Image, np.ndarray]:
    """A drawing with no ground, and its corner. It is as clear as it differs on black and white."""
    sheets = Canvas("black"), Canvas("white")
    for sheet in sheets:
        draw(sheet)
    dark, light = (
        cv2.resize(np.asarray(s.image), SIZE, None, 0, 0, cv2.INTER_AREA) for s in sheets
    )
    alpha = 255 - cv2.subtract(light, dark)[..., 1]
    whole = Image.frombytes("RGBa", SIZE, np.dstack([dark, alpha]).tobytes()).convert("RGBA")
    box = whole.getbbox()
    assert box
    return whole.crop(box), np.array(box[:2])


def _played(part: Part) -> np.ndarray:
    """Plucked notes, with a moment's hush at each end."""
    times_s = np.arange(part.seconds * SAMPLE_RATE) / SAMPLE_RATE
    count, within_s = np.divmod(times_s, part.tune.note_s)
    pitches = 261.6 * 2 ** (np.array(part.tune.notes) / 12)
    tone = np.sin(2 * np.pi * pitches.take(count.astype(int), mode="wrap") * within_s)
    pluck = np.minimum(within_s / 0.01, (1 - within_s / part.tune.note_s) ** 2)
    hush = (4 * np.minimum(times_s, part.seconds - times_s) - 1).clip(0, 1)
    return (part.tune.level * tone * pluck * hush).astype(np.float32)
