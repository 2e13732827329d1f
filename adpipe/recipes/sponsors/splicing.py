"""Makes training crops that the marked videos lack: no read, many reads, other kinds of read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch

from adpipe.encoders.text import WIDTH
from adpipe.models.sponsors.cues import PACE_CUES

T = TypeVar("T")

CROP = 192  # steps
ENGLISH_SHARE = 0.22  # of the crops, those with passages in English
FOREIGN_SHARE = 0.16
SPLICED_SHARE = 0.04
CLEAN_SHARE = 0.23  # the rest are around a read, as it was
MENTION_SHARE = 0.25  # of the crops with no read
TALK_SHARE = 0.42  # of the passages that are put into real talk
CLIP_SHARE = 0.15
MOST_BLUR = 0.55
JITTER = 0.06
EVEN_PACE_SHARE = 0.3  # many transcripts have no times for their words
_LEAST_HOST = 16
_LONGEST_MENTION = 10
_PACE = slice(WIDTH, WIDTH + PACE_CUES)


@dataclass(frozen=True)
class Strip:
    """A stretch of steps with its labels, which can be cut and joined like film."""

    inputs: Mapping[str, np.ndarray]  # (steps, width) by feature
    inside: np.ndarray  # (steps, heads) the share of the step that is in a span of each kind
    known: np.ndarray  # (steps, heads) 0 where the label is not to be learned from

    def __len__(self) -> int:
        return len(self.inside)

    def __getitem__(self, steps: slice | np.ndarray) -> Strip:
        inputs = {name: values[steps] for name, values in self.inputs.items()}
        return Strip(inputs, self.inside[steps], self.known[steps])

    @staticmethod
    def join(strips: Sequence[Strip]) -> Strip:
        return Strip(
            {name: np.concatenate([s.inputs[name] for s in strips]) for name in strips[0].inputs},
            np.concatenate([strip.inside for strip in strips]),
            np.concatenate([strip.known for strip in strips]),
        )

    @staticmethod
    def from_item(item: Mapping[str, np.ndarray]) -> Strip:
        inputs = {name: item[name] for name in item if name not in ("inside", "known")}
        return Strip(inputs, item["inside"], item["known"])

    def as_item(self) -> dict[str, np.ndarray]:
        return {**self.inputs, "inside": self.inside, "known": self.known}

    def reads(self) -> list[slice]:
        """Its promotions, of any kind."""
        edges = np.flatnonzero(np.diff(self.inside.max(1) >= 0.5, prepend=False, append=False))
        return [slice(start, end) for start, end in edges.reshape(-1, 2).tolist()]


Passages = Mapping[str, Sequence[Strip]]  # of one language, by kind


@dataclass(frozen=True)
class Splicer:
    videos: Sequence[Strip]  # those of one batch, which lend each other their reads
    written: Mapping[str, Passages]  # by language; may be empty
    rng: np.random.Generator

    def crop(self, video: Strip) -> Strip:
        """Some steps are dropped and some doubled, as if the speaker's pace varied."""
        strip = self._spliced(video)
        if not strip.inside.any() and self.rng.random() < MENTION_SHARE:
            strip = self._with_mention(strip)
        repeats = self.rng.choice(3, len(strip), p=[JITTER, 1 - 2 * JITTER, JITTER])
        crop = strip[np.repeat(np.arange(len(strip)), repeats)[:CROP]]
        if "text" in crop.inputs and len(crop) and self.rng.random() < EVEN_PACE_SHARE:
            crop.inputs["text"][:, _PACE] = self.rng.permutation(crop.inputs["text"][:, _PACE])
        return crop

    def _spliced(self, video: Strip) -> Strip:
        shares = np.cumsum([ENGLISH_SHARE, FOREIGN_SHARE, SPLICED_SHARE, CLEAN_SHARE])
        way = shares.searchsorted(self.rng.random())
        if way == 0 and self.written:
            return self._with_written(video, self.written["en"], real_host=0.8)
        if way == 1 and self.written:
            return self._with_written(video, self._foreign(), real_host=0.35)
        if way == 2:
            return self._with_others(video)
        if way == 3 or not (reads := video.reads()):
            return self._clean(video, CROP)
        read = self._any(reads)
        earliest, latest = sorted((read.stop + 5 - CROP, read.start - 5))
        return video[self._window(len(video), earliest, latest, CROP)]

    def _clean(self, video: Strip, length: int) -> Strip:
        """With its reads cut out."""
        kept = np.flatnonzero(~video.inside.any(1) & (video.known[:, 0] > 0))
        return video[kept[self._window(len(kept), -length // 2, len(kept) - length // 2, length)]]

    def _with_others(self, video: Strip) -> Strip:
        """A break of other videos' reads; or their talk, for a join alone must not mean a read."""
        reads = [other[read] for other in self.videos for read in other.reads()]
        if reads and self.rng.random() < 0.75:
            return self._inserted(self._several(reads, 3), self._clean(video, CROP))
        talk = self._clean(self._any(self.videos), int(self.rng.integers(5, 60)))
        return self._inserted(talk, self._clean(video, CROP))

    def _with_mention(self, host: Strip) -> Strip:
        reads = [other[read] for other in self.videos for read in other.reads()]
        mentions = [read for read in reads if len(read) <= _LONGEST_MENTION]
        if self.written:
            mentions.append(self._blurred(self._any(self.written["en"]["mention"])))
        return self._inserted(self._any(mentions), host) if mentions else host

    def _foreign(self) -> Passages:
        """Each language as often as it has passages."""
        others = [kinds for language, kinds in self.written.items() if language != "en"]
        counts = np.array([sum(map(len, kinds.values())) for kinds in others])
        return others[self.rng.choice(len(others), p=counts / counts.sum())]

    def _with_written(self, video: Strip, passages: Passages, real_host: float) -> Strip:
        """Real talk is given written talk too, so that a written style does not mean a read."""
        talk = Strip.join([self._any(passages["talk"]) for _ in range(5)])
        if self.rng.random() >= real_host:
            host = self._blurred(talk[:CROP])
        elif self.rng.random() < TALK_SHARE:
            guest = self._blurred(talk[: self.rng.integers(20, 150)])
            return self._inserted(guest, self._clean(video, CROP))
        else:
            host = self._clean(video, CROP)
        return self._inserted(self._blurred(self._break(passages)[:CROP]), host)

    def _break(self, passages: Passages) -> Strip:
        ads = [strip for kind, strips in passages.items() if kind != "talk" for strip in strips]
        first = self._any(ads)
        if not first.inside[0, 0] or self.rng.random() < 0.55:
            return first
        paid = [*passages["commercial"], *passages["read"]]
        more = [self._any(paid) for _ in range(self.rng.integers(1, 4))]
        return Strip.join([self._with_clip(ad) for ad in (first, *more)])

    def _with_clip(self, ad: Strip) -> Strip:
        """Some have real talk in the middle, as a trailer has a clip of its show."""
        if self.rng.random() >= CLIP_SHARE or len(ad) < 15:
            return ad
        clip = self._clean(self._any(self.videos), int(self.rng.integers(5, 25)))
        at = int(len(ad) * self.rng.uniform(0.2, 0.6))
        return Strip.join([ad[:at], replace(clip, inside=clip.inside + ad.inside[0]), ad[at:]])

    def _blurred(self, strip: Strip) -> Strip:
        """Mixed with real talk, so that the few written passages cannot be learned by heart."""
        talk = self._clean(self._any(self.videos), len(strip)).inputs["text"][:, :WIDTH]
        share = self.rng.uniform(0, MOST_BLUR)
        text = strip.inputs["text"].copy()
        mixed = torch.from_numpy(text[: len(talk), :WIDTH])  # numpy is slow in half precision
        mixed.mul_((1 - share**2) ** 0.5).add_(torch.from_numpy(talk), alpha=share)
        return replace(strip, inputs={**strip.inputs, "text": text})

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
