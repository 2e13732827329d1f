"""Makes training crops that the marked videos lack: no read, many reads, other kinds of read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from adpipe.encoders.text import WIDTH
from adpipe.training.recipes.sponsors.strips import Strip
from adpipe.training.recipes.sponsors.written import Passages

T = TypeVar("T")

CROP = 192  # steps
WRITTEN_SHARE = 0.13
SPLICED_SHARE = 0.05
CLEAN_SHARE = 0.27  # the rest are around a read, as it was
CLIP_SHARE = 0.15
MOST_BLUR = 0.55
JITTER = 0.06
_LEAST_HOST = 16


@dataclass(frozen=True)
class Splicer:
    videos: Sequence[Strip]  # those of one batch, which lend each other their reads
    written: Sequence[Passages]  # English first, or empty
    rng: np.random.Generator

    def crop(self, video: Strip) -> Strip:
        """Some steps are dropped and some doubled, as if the speaker's pace varied."""
        strip = self._spliced(video)
        repeats = self.rng.choice(3, len(strip), p=[JITTER, 1 - 2 * JITTER, JITTER])
        return strip[np.repeat(np.arange(len(strip)), repeats)[:CROP]]

    def _spliced(self, video: Strip) -> Strip:
        draw = self.rng.random()
        if draw < WRITTEN_SHARE and self.written:
            return self._with_written(video)
        if draw < WRITTEN_SHARE + SPLICED_SHARE:
            return self._with_others(video)
        if draw < WRITTEN_SHARE + SPLICED_SHARE + CLEAN_SHARE or not video.reads():
            return self._clean(video, CROP)
        read = self._any(video.reads())
        earliest, latest = sorted((read.stop + 5 - CROP, read.start - 5))
        return video[self._window(len(video), earliest, latest, CROP)]

    def _clean(self, video: Strip, length: int) -> Strip:
        """With its reads cut out."""
        kept = np.flatnonzero((video.inside == 0) & (video.known > 0))
        return video[kept[self._window(len(kept), -length // 2, len(kept) - length // 2, length)]]

    def _with_others(self, video: Strip) -> Strip:
        """A break of other videos' reads; or their talk, for a join alone must not mean a read."""
        reads = [other[read] for other in self.videos for read in other.reads()]
        if reads and self.rng.random() < 0.75:
            return self._inserted(self._several(reads, 3), self._clean(video, CROP))
        talk = self._clean(self._any(self.videos), int(self.rng.integers(5, 60)))
        return self._inserted(talk, self._clean(video, CROP))

    def _with_written(self, video: Strip) -> Strip:
        english, *others = self.written
        draw = self.rng.random()
        if draw < 0.2:
            language = self._any(others)
            crop = self._inserted(self._any(language.ads), self._several(language.talk, 7))
            return self._blurred(crop)
        talk = self._blurred(self._several(english.talk, 4))
        if draw < 0.4:
            return self._inserted(talk, self._clean(video, CROP))
        ads = [self._commercial(english.ads) for _ in range(self.rng.integers(6) + 1)]
        host = talk if draw < 0.5 else self._clean(video, CROP)
        return self._inserted(self._blurred(Strip.join(ads)), host)

    def _commercial(self, ads: Sequence[Strip]) -> Strip:
        """Some have real talk in the middle, as a trailer has a clip of its show."""
        ad = self._any(ads)
        if self.rng.random() < CLIP_SHARE:
            clip = self._clean(self._any(self.videos), int(self.rng.integers(5, 25)))
            at = int(len(ad) * self.rng.uniform(0.2, 0.6))
            return Strip.join([ad[:at], replace(clip, inside=np.ones_like(clip.inside)), ad[at:]])
        return ad

    def _blurred(self, strip: Strip) -> Strip:
        """Mixed with real talk, so that the few written passages cannot be learned by heart."""
        talk = self._clean(self._any(self.videos), len(strip)).inputs["text"][:, :WIDTH]
        share = self.rng.uniform(0, MOST_BLUR)
        text = strip.inputs["text"].astype(np.float32)
        mixed = text[: len(talk), :WIDTH]
        mixed[:] = (1 - share**2) ** 0.5 * mixed + share * talk
        return replace(strip, inputs={**strip.inputs, "text": text.astype(np.float16)})

    def _inserted(self, guest: Strip, host: Strip) -> Strip:
        guest = guest[: CROP - _LEAST_HOST]
        host = host[: CROP - len(guest)]
        at = int(self.rng.integers(len(host) + 1))
        return Strip.join([host[:at], guest, host[at:]])

    def _window(self, size: int, earliest: int, latest: int, length: int) -> slice:
        start = max(0, min(int(self.rng.integers(earliest, latest + 1)), size - length))
        return slice(start, start + length)

    def _several(self, strips: Sequence[Strip], most: int) -> Strip:
        return Strip.join([self._any(strips) for _ in range(self.rng.integers(most) + 1)])

    def _any(self, choices: Sequence[T]) -> T:
        return choices[int(self.rng.integers(len(choices)))]
