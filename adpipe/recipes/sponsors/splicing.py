"""Makes training crops that the marked videos lack: no read, many reads, other kinds of read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from adpipe.encoders import get_feature
from adpipe.encoders.text import WIDTH
from adpipe.media.captions import words_from_cues
from adpipe.models.sponsors.steps import Scale, Steps
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

T = TypeVar("T")

CROP = 192  # steps
WRITTEN_SHARE = 0.13
SPLICED_SHARE = 0.05
CLEAN_SHARE = 0.27  # the rest are around a read, as it was
CLIP_SHARE = 0.15
MOST_BLUR = 0.55
JITTER = 0.06
_LEAST_HOST = 16

_LETTERS_A_SECOND = {"zh": 5.5, "ja": 7.5, "hi": 13.0}
_USUAL_LETTERS_A_SECOND = 17.0
_CLAUSE = re.compile(r".+?(?:[.,?!।] |[。，、？]|$)")


@dataclass(frozen=True)
class Strip:
    """A stretch of steps with their labels, which can be cut and joined like film."""

    inputs: Mapping[str, np.ndarray]  # (steps, width) by feature
    inside: np.ndarray  # (steps,) the share of the step that is in a read
    known: np.ndarray  # (steps,) 0 where the label is not to be learned from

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
        edges = np.flatnonzero(np.diff(self.inside >= 0.5, prepend=False, append=False))
        return [slice(start, end) for start, end in edges.reshape(-1, 2).tolist()]


@dataclass(frozen=True)
class Passages:
    """Of one language."""

    ads: list[Strip]
    talk: list[Strip]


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


@dataclass(frozen=True)
class _Passage:
    language: str
    is_ad: bool
    text: str


def written_passages(scales: Mapping[str, Scale], device: Device) -> list[Passages]:
    """Model-written advertisements and talk, as if spoken. By language, English first.

    Marked videos hold almost only English reads by the host. These add produced commercials, long
    podcast reads, and other languages.
    """
    passages, bounds_s, features = _recording(device)
    steps = Steps.of(features, scales)
    ones = np.ones(len(steps.seconds), np.float32)
    languages = {"en": Passages([], [])}
    for passage, start_s, end_s in zip(passages, bounds_s, bounds_s[1:], strict=False):
        kinds = languages.setdefault(passage.language, Passages([], []))
        strip = Strip(steps.inputs, ones * passage.is_ad, ones)[start_s:end_s]
        (kinds.ads if passage.is_ad else kinds.talk).append(strip)
    return list(languages.values())


@cache
def _recording(device: Device) -> tuple[list[_Passage], list[int], dict[str, FeatureRows]]:
    """The passages one after another, so that each is encoded with words around it."""
    rng = np.random.default_rng(0)
    passages = [*_read("written_ads.txt", is_ad=True), *_read("written_talk.txt", is_ad=False)]
    passages.sort(key=lambda passage: (passage.language, rng.random()))
    cues, bounds_s = [], [0]
    for passage in passages:
        rate = _LETTERS_A_SECOND.get(passage.language, _USUAL_LETTERS_A_SECOND)
        rate, now_s = rate * rng.uniform(0.85, 1.15), float(bounds_s[-1])
        said = passage.text.replace(".com", rng.choice([".com", " .com", " dot com"]))
        for clause in _CLAUSE.findall(said):
            cues.append((now_s, now_s + len(clause) / rate, clause))
            now_s = cues[-1][1] + rng.exponential(0.15)
        bounds_s.append(int(cues[-1][1]) + 1)
    words = words_from_cues(cues, None, "captions")
    transcript = FeatureRows(words.start_s, words.end_s, text=words.words)
    [text] = get_feature("text", Settings()).load(device)([transcript])
    return passages, bounds_s, {"transcript": transcript, "text": text}


def _read(name: str, is_ad: bool) -> Iterator[_Passage]:
    language = ""
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
        if line.startswith("["):
            language = line.strip("[]")
        elif not line.startswith("#"):
            yield _Passage(language, is_ad, line)
