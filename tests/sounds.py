"""Generated sound: speech from espeak-ng, and things that are not speech."""

import io
import shutil
import subprocess
import wave

import numpy as np
import pytest
import soxr

from adpipe.media.chunks import SAMPLE_RATE


def say(text, voice="en-us"):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng, which speaks for these tests, is not installed")
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", "150", text]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
        return soxr.resample(samples, file.getframerate(), SAMPLE_RATE).astype(np.float32)


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def noise(seconds, level=0.2):
    return np.random.default_rng(0).normal(0, level, len(silence(seconds))).astype(np.float32)


def music(seconds):
    """A wavering melody over chords and a drum, four notes a second."""
    random = np.random.default_rng(0)
    t = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    notes = []
    for beat in range(round(seconds * 4)):
        root = 110 * 2 ** ([0, 5, 7, 3][beat // 8 % 4] / 12)
        pitch = 2 * root * 2 ** (random.choice([0, 3, 5, 7, 10]) / 12)
        phase = 2 * np.pi * pitch * t + 0.5 * np.sin(2 * np.pi * 6 * t)
        melody = sum(np.sin(n * phase) / n for n in range(1, 9)) * np.exp(-5 * t)
        chord = sum(np.sin(2 * np.pi * root * ratio * t) for ratio in (1, 1.2, 1.5))
        drum = random.normal(0, 1, len(t)) * np.exp(-40 * t)
        notes.append(0.15 * melody + 0.05 * chord + 0.15 * drum)
    return np.concatenate(notes).astype(np.float32)


def seconds_of(*sounds):
    return sum(map(len, sounds)) / SAMPLE_RATE
