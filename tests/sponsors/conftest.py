import numpy as np
import pytest

from adpipe.encoders import get_feature
from adpipe.encoders.feature import Device, FeatureSettings
from adpipe.media.captions import words_from_cues
from adpipe.store.feature_rows import FeatureRows


@pytest.fixture(scope="session")
def encode_text():
    return get_feature("text", FeatureSettings()).load(Device())


@pytest.fixture(scope="session")
def spoken(encode_text):
    """Says passages one after another. Gives the features, and each passage's start and end."""

    def speak(passages, language="en", from_s=0.0):
        times_s = from_s + np.cumsum([0, *map(len, passages)]) / 16
        cues = zip(times_s, times_s[1:], passages, strict=False)
        words = words_from_cues(cues, language, "captions")
        notes = {"language": language, "source": "captions"}
        transcript = FeatureRows(words.start_s, words.end_s, text=words.words, notes=notes)
        [text] = encode_text([transcript])
        return {"transcript": transcript, "text": text}, times_s

    return speak
