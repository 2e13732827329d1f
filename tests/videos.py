"""Small generated videos, made with PyAV alone."""

from fractions import Fraction

import av
import cv2
import numpy as np

SOUND_RATE = 16_000


def shot_picture(seed, index, size):
    """A smooth picture that is unlike those of the shots beside it."""
    rng = np.random.default_rng([seed, index])
    colours = rng.integers(0, 110, (3, 4, 3)) + 145 * (index % 2)
    return cv2.resize(colours.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def make_video(
    path, shots_s=(1.0, 2.0), size=(160, 90), fps=12, audio=True, seed=0, codec="libx264", **options
):
    """Each shot has its own picture and its own tone, of 300 Hz times its number from 1."""
    with av.open(str(path), "w", options=options) as container:
        picture = container.add_stream(codec, rate=fps, width=size[0], height=size[1])
        sound = container.add_stream("aac", rate=SOUND_RATE, layout="mono") if audio else None
        count = samples = 0
        for index, length_s in enumerate(shots_s):
            image = shot_picture(seed, index, size)
            for step in range(round(length_s * fps)):
                frame = av.VideoFrame.from_ndarray(np.roll(image, step // 4, axis=1), "rgb24")
                frame.pts, frame.time_base = count, Fraction(1, fps)
                count += 1
                container.mux(picture.encode(frame))
            if sound:
                times = np.arange(round(length_s * SOUND_RATE)) / SOUND_RATE
                tone = 0.3 * np.sin(2 * np.pi * 300 * (index % 20 + 1) * times, dtype=np.float32)
                block = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
                block.sample_rate, block.pts = SOUND_RATE, samples
                samples += len(tone)
                container.mux(sound.encode(block))
        for stream in filter(None, [picture, sound]):
            container.mux(stream.encode())
    return path
