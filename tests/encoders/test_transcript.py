"""The `transcript` feature, with the real Whisper."""

import re
import subprocess
import sys

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from adpipe.encoders import get_feature
from adpipe.encoders.speech import recognizer, whisper
from adpipe.encoders.speech.voice import STEP_SAMPLES
from adpipe.encoders.text_languages import word_languages
from adpipe.errors import InputError
from adpipe.media.chunks import SoundChunk, WordChunk
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows
from tests.sounds import music, noise, say, seconds_of, silence

SENTENCES = [
    "Good morning and welcome to the program about the history of the world.",
    "Today we are going to talk about the weather in the mountains.",
    "Many people like to travel in the summer because the days are long.",
    "Remember to bring some water and something good to eat.",
    "Children should always stay close to their parents.",
    "Before you leave the house, tell a friend where you are going.",
    "Thank you for listening and have a wonderful day.",
]


@pytest.fixture(scope="module")
def encode():
    return get_feature("transcript", Settings()).load(Device())


def plain(words):
    return re.findall(r"\w+", " ".join(words).lower())


def agreement(rows, sentences):
    return Levenshtein.normalized_similarity(plain(rows.text), plain(sentences))


def test_captions_pass_through_without_loading_whisper():
    feature = get_feature("transcript", Settings(speech_model="no/such-model"))
    words = WordChunk(np.array([1.0, 2.0]), np.array([2.0, 3.0]), ["a", "b"], "fr", "captions")
    captions, mute, quiet = feature.load(Device())(
        [words, SoundChunk(0, silence(0)), SoundChunk(0, silence(5))]
    )
    stored = FeatureRows.from_bytes(captions.to_bytes())
    assert (stored.text, stored.start_s.tolist()) == (["a", "b"], [1.0, 2.0])
    assert stored.notes == {"language": "fr", "source": "captions"}
    assert (len(mute), mute.notes, len(quiet), quiet.notes) == (0, {}, 0, {})


def test_the_speech_model_is_no_concern_of_a_trained_model():
    base = get_feature("transcript", Settings())
    tiny = get_feature("transcript", Settings(speech_model="openai/whisper-tiny"))
    assert base.definition == tiny.definition
    assert base.method != tiny.method


def test_speech_between_music_and_silence_is_timed_over_several_windows(encode):
    sounds, spans = [], []
    for index, sentence in enumerate(SENTENCES):
        sounds.append(music(6) if index % 2 else silence(9))
        spoken = say(sentence)
        spans.append((100 + seconds_of(*sounds), 100 + seconds_of(*sounds, spoken)))
        sounds.append(spoken)
    [rows] = encode([SoundChunk(100, np.concatenate(sounds))])

    assert (set(word_languages(rows)), rows.notes["source"]) == ({"en"}, "speech")
    assert agreement(rows, SENTENCES) > 0.9
    assert (rows.start_s <= rows.end_s).all() and (rows.end_s[:-1] <= rows.start_s[1:]).all()
    near = [(rows.start_s > start - 1) & (rows.end_s < end + 1) for start, end in spans]
    assert np.sum(near) == len(rows)
    for sentence, (start_s, end_s), inside in zip(SENTENCES, spans, near, strict=True):
        assert inside.sum() == pytest.approx(len(sentence.split()), abs=1)
        assert rows.start_s[inside][0] == pytest.approx(start_s, abs=1)
        assert rows.end_s[inside][-1] == pytest.approx(end_s, abs=1)


def test_what_follows_an_early_stop_is_heard_again(encode, monkeypatch):
    monkeypatch.setattr(whisper, "MAX_POSITIONS", 18)  # room for the first sentence
    [rows] = encode([SoundChunk(0, say(" ".join(SENTENCES[:2])))])
    assert agreement(rows, SENTENCES[:2]) > 0.85


def test_speech_over_music_is_heard(encode):
    spoken = say(" ".join(SENTENCES[:2]))
    [rows] = encode([SoundChunk(0, spoken + 0.2 * music(20)[: len(spoken)])])
    assert agreement(rows, SENTENCES[:2]) > 0.8


@pytest.mark.parametrize(
    "sound",
    [noise(20), noise(20, level=1e-4), noise(5, level=1e30), music(40), noise(0.001)],
    ids=["noise", "hiss", "overload", "music", "sliver"],
)
def test_no_words_without_speech(encode, sound):
    [rows] = encode([SoundChunk(0, sound)])
    assert (list(rows.text), rows.notes) == ([], {})


@pytest.mark.parametrize("sound", [noise(10), music(10)], ids=["noise", "music"])
def test_no_words_even_if_the_detector_is_fooled(encode, sound, monkeypatch):
    certain = np.ones(len(sound) // STEP_SAMPLES)
    monkeypatch.setattr(recognizer.VoiceDetector, "__call__", lambda self, sound: certain)
    assert list(encode([SoundChunk(0, sound)])[0].text) == []


def test_words_depend_on_neither_the_batch_nor_the_cores(encode):
    chunk, other = SoundChunk(0, say(SENTENCES[0])), SoundChunk(0, say(SENTENCES[1]))
    [alone] = encode([chunk])
    on_two = get_feature("transcript", Settings()).load(Device(threads=2))
    neighbour, _, among = on_two([other, SoundChunk(0, silence(1)), chunk])
    assert alone.to_bytes() == among.to_bytes()
    assert agreement(neighbour, SENTENCES[1:2]) > 0.8


def test_each_part_keeps_its_own_language(encode):
    spanish = say("Buenos días a todos. Hoy vamos a hablar de la historia de la ciudad.", "es")
    first, last = encode(
        [SoundChunk(0, spanish, last=False), SoundChunk(300, say(SENTENCES[-1]), part=1)]
    )
    assert "historia" in plain(first.text) and "listening" in plain(last.text)
    stored = FeatureRows.join([FeatureRows.from_bytes(part.to_bytes()) for part in (first, last)])
    assert word_languages(stored) == ["es"] * len(first) + ["en"] * len(last), stored.notes


def test_a_cpu_transcribes_without_torch(encode, tmp_path):
    say(SENTENCES[0]).tofile(tmp_path / "sound")
    encode([SoundChunk(0, say(SENTENCES[0]))])  # converting the weights, once, does need it
    script = """
import sys, numpy
from adpipe.encoders import get_feature
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.media.chunks import SoundChunk
encode = get_feature("transcript", Settings()).load(Device(threads=2))
[rows] = encode([SoundChunk(0, numpy.fromfile(sys.argv[1], "f4"))])
print("history" in rows.text, "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "sound"], text=True)
    assert output.split() == ["True", "False"]


def test_a_folder_that_is_not_whisper_is_named(tmp_path):
    feature = get_feature("transcript", Settings(speech_model=str(tmp_path)))
    with pytest.raises(InputError, match=f"{tmp_path}: not a Whisper model.*config.json"):
        feature.prepare(Device())
