"""Decodes a file in this process, and gathers its chunks."""

import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest

from adpipe.encoders.mel import mel_filters
from adpipe.media.chunks import SMALL_VIEW, DecodeRequest, Needs, Probe, ShotChunk
from adpipe.media.decode import decode

EVERYTHING = Needs(True, True, frozenset([SMALL_VIEW]), mel=True, frames=True, speech=True)


@dataclass
class Decoded:
    chunks: list

    def of(self, kind):
        return [chunk for chunk in self.chunks if isinstance(chunk, kind)]

    @property
    def probe(self):
        return self.of(Probe)[0]

    @property
    def cuts(self):
        return np.concatenate([chunk.start_s for chunk in self.of(ShotChunk)])[1:].tolist()

    @property
    def shots(self):
        return self.of(ShotChunk)[-1]


def decoded(path, needs=EVERYTHING, threads=1):
    request = DecodeRequest(needs, mel_filters() if needs.mel else None, threads=threads)
    with open(path, "rb") as file:
        return Decoded(list(decode(file.fileno(), request, lambda: None)))


def ffmpeg(*arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("FFmpeg is not installed")
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)
    return arguments[-1]
