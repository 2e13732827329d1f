"""Model-written advertisements and talk, encoded as if they had been spoken.

Marked videos hold almost only English reads by the host. These add produced commercials, long
podcast reads, and other languages.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from adpipe.encoders import get_feature
from adpipe.encoders.feature import Device, FeatureSettings
from adpipe.media.captions import words_from_cues
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.recipes.sponsors.steps import Scale, Steps
from adpipe.training.recipes.sponsors.strips import Strip

_LETTERS_A_SECOND = {"zh": 5.5, "ja": 7.5, "hi": 13.0}
_USUAL_LETTERS_A_SECOND = 17.0
_CLAUSE = re.compile(r".+?(?:[.,?!।] |[。，、？]|$)")


@dataclass(frozen=True)
class Passages:
    """Of one language."""

    ads: list[Strip]
    talk: list[Strip]


@dataclass(frozen=True)
class _Passage:
    language: str
    is_ad: bool
    text: str


def written_passages(scales: Mapping[str, Scale], device: Device) -> list[Passages]:
    """By language, English first."""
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
    [text] = get_feature("text", FeatureSettings()).load(device)([transcript])
    return passages, bounds_s, {"transcript": transcript, "text": text}


def _read(name: str, is_ad: bool) -> Iterator[_Passage]:
    language = ""
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
        if line.startswith("["):
            language = line.strip("[]")
        elif not line.startswith("#"):
            yield _Passage(language, is_ad, line)
