"""Model-written promotions and talk, encoded as if they had been spoken.

Marked videos hold almost only English reads by the host. These add produced commercials, long
podcast reads, talk that only sounds like a promotion, and other languages. `passages/` has a file
for each language, and a line for each passage: its kind, a tab, and its text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adpipe.encoders import get_feature
from adpipe.media.captions import words_from_cues
from adpipe.models.sponsors.steps import PLACE_CUES, Scale, Steps
from adpipe.recipes.sponsors.splicing import Passages, Strip
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

# What each kind is to the heads: paid, self-promotion, a produced spot.
KINDS = {
    "read": (1, 0, 0),
    "mention": (1, 0, 0),
    "commercial": (1, 0, 1),
    "selfpromo": (0, 1, 0),
    "talk": (0, 0, 0),
}
_LETTERS_A_SECOND = {"zh": 5.5, "ja": 7.5, "hi": 13.0}
_USUAL_LETTERS_A_SECOND = 17.0
_CLAUSE = re.compile(r".+?(?:[.,?!।] |[。，、？！]|$)")
_A_RECORDING = 16  # passages, which last about as long as a video


class Passage(NamedTuple):
    kind: str
    text: str


class _Recording(NamedTuple):
    features: dict[str, FeatureRows]
    parts: list[tuple[str, int, int]]  # each passage's kind, first second and end


def passages_by_language() -> dict[str, list[Passage]]:
    return {
        file.stem: [Passage(*line.split("\t")) for line in file.read_text("utf-8").splitlines()]
        for file in sorted(Path(__file__).with_name("passages").glob("*.tsv"))
    }


def written_passages(
    scales: Mapping[str, Scale], version: int, share: float, device: Device
) -> dict[str, Passages]:
    """By language. Only about `share` of each kind is encoded, for a short run can use no more."""
    encode = get_feature("text", Settings()).load(device)
    written = {}
    for language, passages in passages_by_language().items():
        kinds = [[one for one in passages if one.kind == kind] for kind in KINDS]
        chosen = [one for kind in kinds for one in kind[:: round(1 / min(share, 1))]]
        written[language] = _strips(list(_recordings(chosen, language, encode)), scales, version)
    return written


def _recordings(
    passages: Sequence[Passage],
    language: str,
    encode: Callable[[Sequence[FeatureRows]], Sequence[FeatureRows]],
) -> Iterator[_Recording]:
    """Passages one after another, so that each is encoded with words around it."""
    rng = np.random.default_rng(0)
    usual_rate = _LETTERS_A_SECOND.get(language, _USUAL_LETTERS_A_SECOND)
    for chosen in np.array_split(rng.permutation(len(passages)), len(passages) // _A_RECORDING + 1):
        cues, parts, start_s = [], [], 0
        for kind, text in (passages[number] for number in chosen):
            rate, now_s = usual_rate * rng.uniform(0.85, 1.15), float(start_s)
            said = text.replace(".com", rng.choice([".com", " .com", " dot com"]))
            for clause in _CLAUSE.findall(said):
                cues.append((now_s, now_s + len(clause) / rate, clause))
                now_s = cues[-1][1] + rng.exponential(0.15)
            parts.append((kind, start_s, start_s := int(cues[-1][1]) + 1))
        words = words_from_cues(cues, None, "captions")
        transcript = FeatureRows(words.start_s, words.end_s, text=words.words)
        yield _Recording({"transcript": transcript, "text": encode([transcript])[0]}, parts)


def _strips(
    recordings: Sequence[_Recording], scales: Mapping[str, Scale], version: int
) -> Passages:
    if version > 1:  # centred on the language's talk: these recordings are half promotions
        talk = [
            rows.values[slice(*rows.start_s.searchsorted([start_s, end_s]))]
            for rows, parts in ((features["text"], parts) for features, parts in recordings)
            for kind, start_s, end_s in parts
            if kind == "talk"
        ]
        mean = np.concatenate(talk).mean(0, np.float32)
        scales = {**scales, "text": replace(scales["text"], mean=mean)}
    strips = defaultdict(list)
    for features, parts in recordings:
        steps = Steps.of(features, scales, version, centred=False)
        if version > 1:
            steps.inputs["text"][:, PLACE_CUES] = 0
        for kind, start_s, end_s in parts:
            inside = np.tile(np.array(KINDS[kind], np.float32), (len(steps.seconds), 1))
            strips[kind].append(Strip(steps.inputs, inside, np.ones_like(inside))[start_s:end_s])
    return dict(strips)
