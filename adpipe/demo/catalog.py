"""The demo's catalog: three drawn videos, captions for one of them, and a broken file.

The captions are model-written, and the brands invented.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate
from textwrap import wrap

import av
import cv2
import numpy as np
from PIL.Image import Image

from adpipe.demo import indoors, outdoors
from adpipe.outputs.folder import File

SIZE, FPS = (640, 360), 12
BRANDS = b"Tarnwick, Tarn Wick\nBrumalo\n"


@dataclass(frozen=True)
class Scene:
    draw: Callable[[], Image]
    seconds: int
    said: str = ""


WEEKEND = [
    Scene(
        outdoors.street,
        17,
        "Hello everyone, and welcome back to the channel. I have wanted to leave the city for "
        "months, and this weekend I finally did. We start on my own street, where the bakery "
        "opens at six and the first bus to the hills goes at half past.",
    ),
    Scene(
        outdoors.balloons,
        17,
        "Two hours later the road climbs out of the fog, and the whole valley is full of "
        "balloons. They only fly when the air is still, so we were lucky. From here the trail "
        "runs nine miles to the lake, and most of it is uphill.",
    ),
    Scene(
        indoors.bottles,
        16,
        "But first, a quick word from today's sponsor, Tarnwick. Tarnwick makes steel bottles "
        "that keep your drinks cold for twenty-four hours and hot for twelve. They never leak, "
        "they come in three colours, and every one has a lifetime warranty and free shipping.",
    ),
    Scene(
        indoors.bottle_card,
        13,
        "Go to tarnwick.example or click the link in the description, and use the code LAKE at "
        "checkout to get twenty percent off your first order. Thanks again to Tarnwick for "
        "sponsoring this video.",
    ),
    Scene(
        outdoors.lake,
        18,
        "Now, back to the trail. We reached the water just before sunset, with sore feet and "
        "no food left. A glacier dug this lake about ten thousand years ago, and it is so deep "
        "that it never freezes. We sat on the shore until the light was gone.",
    ),
    Scene(
        indoors.living_room,
        16,
        "And then it was Sunday night, and I was home on the sofa again. My boots are still "
        "wet, and I lost a glove somewhere near the top. Next time I will take the northern "
        "path, which is longer but a good deal flatter.",
    ),
]
VIDEOS = {
    "weekend-trip.mp4": WEEKEND,
    "coffee-ad.mp4": [
        Scene(outdoors.skyline, 4),
        Scene(indoors.living_room, 4),
        Scene(indoors.coffee, 4),
        Scene(indoors.coffee_card, 3),
    ],
    "bottle-ad.mp4": [
        Scene(outdoors.lake, 4),
        Scene(outdoors.street, 4),
        Scene(indoors.bottles, 4),
        Scene(indoors.bottle_card, 3),
    ],
}


def catalog_files() -> Iterator[File]:
    for name, scenes in VIDEOS.items():
        video = _film(scenes)
        yield name, video
    yield "weekend-trip.en.vtt", _captions(WEEKEND)
    yield "cut-off-upload.mp4", video[:2000]


def starts_s(scenes: Sequence[Scene]) -> list[int]:
    return [0, *accumulate(scene.seconds for scene in scenes[:-1])]


def _film(scenes: Sequence[Scene]) -> bytes:
    file = BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "21"})
        stream.width, stream.height = SIZE
        for scene in scenes:
            for picture in _zoom(scene):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def _zoom(scene: Scene) -> Iterator[np.ndarray]:
    """The camera moves slowly in. Shrinking the drawing smooths its edges."""
    still = cv2.resize(np.asarray(scene.draw()), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    middle = np.array(still.shape[1::-1]) / 2
    for scale in np.linspace(1.01, 1.08, scene.seconds * FPS) * SIZE[0] / still.shape[1]:
        shift = np.array(SIZE) / 2 - scale * middle
        yield cv2.warpAffine(still, np.column_stack([scale * np.eye(2), shift]), SIZE)


def _captions(scenes: Sequence[Scene]) -> bytes:
    cues = ["WEBVTT"]
    for scene, start_s in zip(scenes, starts_s(scenes), strict=True):
        lines = wrap(scene.said, 64, break_on_hyphens=False)
        letters = np.cumsum([0, *map(len, lines)])
        times_s = start_s + scene.seconds * letters / letters[-1]
        clocks = [f"{int(t // 60):02}:{t % 60:06.3f}" for t in times_s.round(3)]
        cues += [f"{clocks[n]} --> {clocks[n + 1]}\n{line}" for n, line in enumerate(lines)]
    return "\n\n".join([*cues, ""]).encode()
