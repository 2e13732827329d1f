"""The language of each word of a transcript, and how much of it the `text` feature can describe."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from py3langid import langid, modelio

from adpipe.runtimes.weights import loading, prepared
from adpipe.store.feature_rows import FeatureRows

# The languages that the encoder was taught to read as it reads English.
_TAUGHT = """
ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my
nb nl pl pt ro ru sk sl sq sr sv th tr uk ur vi zh
"""
# Their close kin, for which informal speech in one of them is easily taken.
_KIN = "an ary arz bs ext nn no pcm wuu yue"
LANGUAGES = frozenset(f"{_TAUGHT} {_KIN}".split())

BLOCK_WORDS = 200
TELLING_BYTES = 80  # less does not show its language
# Whisper's guess for a window stands with this chance and this many tokens, by either pair.
_SURE = ((0.9, 8), (0.5, 40))


def word_languages(transcript: FeatureRows) -> list[str | None]:
    """A doubtful guess stands only beside a sure one that agrees. Else the one before it holds."""
    guesses = sorted(transcript.notes.get("language_guesses", ()))
    if not guesses:
        return [transcript.notes.get("language")] * len(transcript)
    starts_s, languages, chances, tokens = map(np.array, zip(*guesses, strict=True))
    sure = np.flatnonzero(np.any([(chances >= c) & (tokens >= n) for c, n in _SURE], 0))
    if len(sure):
        following = np.searchsorted(sure, np.arange(len(guesses)))
        before, after = (languages[sure.take(following + by, mode="clip")] for by in (-1, 0))
        languages = np.where(languages == after, after, before)
    else:
        names, name = np.unique(languages, return_inverse=True)
        languages[:] = names[np.bincount(name, chances * tokens).argmax()]
    window = np.searchsorted(starts_s, transcript.start_s + 0.01) - 1  # times were rounded
    return languages[window.clip(0)].tolist()


def readable_share(words: Sequence[str], languages: Sequence[str | None]) -> float:
    """Of the words, those whose stated language and whose apparent one are among LANGUAGES."""
    pairs = zip(words, languages, strict=True)
    stated = [word for word, language in pairs if (language or "en") in LANGUAGES]
    readable = 0
    for block in np.array_split(np.array(stated, object), len(stated) // BLOCK_WORDS or 1):
        text = " ".join(block).lower()
        if len(text.encode()) < TELLING_BYTES or _identifier().classify(text)[0] in LANGUAGES:
            readable += len(block)
    return readable / len(words) if words else 1.0


def identifier_folder() -> Path:
    """py3langid's model as plain arrays: unpacking its own file costs each process 0.6 s."""

    def build(folder: Path) -> None:
        for n, array in enumerate(modelio.load_model(langid.MODEL_DIR / langid.MODEL_FILE)):
            np.save(folder / f"{n}.npy", array)

    return prepared(f"languages-{version('py3langid')}", build)


@cache
@loading("the language identifier")
def _identifier() -> langid.LanguageIdentifier:
    folder = identifier_folder()
    weights, priors, names, moves, rows, outputs = (
        np.load(folder / f"{n}.npy", mmap_mode="r") for n in range(6)
    )
    return langid.LanguageIdentifier(
        weights, priors, names.tolist(), moves.data, outputs.data, tk_row=rows.data
    )
