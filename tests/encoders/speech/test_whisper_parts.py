"""The parts of speech recognition, each on its own."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from adpipe.encoders.speech.networks import TorchWhisper
from adpipe.encoders.speech.on_cpu import CpuWhisper
from adpipe.encoders.speech.recognizer import token_times, word_cues
from adpipe.encoders.speech.voice import STEP_SAMPLES, WINDOW_STEPS, speech_windows
from adpipe.encoders.speech.whisper import Checkpoint, Draft
from adpipe.media.chunks import SAMPLE_RATE
from adpipe.settings import Settings
from tests.sounds import music, say, silence


@pytest.fixture(scope="module")
def checkpoint():
    return Checkpoint(Settings().speech_model)


def chances(whisper, checkpoint, sounds, tokens):
    """Of each next token, for the last sound. The others drop out half way."""
    step, logits = whisper.listen([checkpoint.frames(sound) for sound in sounds]), []
    for n, token in enumerate(tokens):
        rows = np.arange(len(sounds))[0 if n < len(tokens) / 2 else -1 :]
        logits.append(step(np.full(len(rows), token), rows)[0][-1].copy())
    return torch.tensor(np.array(logits)).softmax(1).numpy()


@pytest.fixture(scope="module")
def stock(checkpoint):
    """A sound, its tokens, and the chances that transformers gives after each."""
    sound = say("Good morning and welcome to the program.")
    tokens = checkpoint.tokenizer.encode(" Good morning and welcome to the program.").ids
    tokens[1:1] = [next(n for n, name in checkpoint.languages.items() if name == "en")]
    tokens[2:2] = [checkpoint.transcribe]
    mels = WhisperFeatureExtractor()(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    whisper = WhisperForConditionalGeneration.from_pretrained(checkpoint.folder)
    with torch.inference_mode():
        logits = whisper(**mels, decoder_input_ids=torch.tensor([tokens[:-1]])).logits[0]
    return sound, tokens[:-1], logits.softmax(1).numpy()


def test_the_torch_path_computes_what_transformers_does(checkpoint, stock):
    """It runs here in fp32 on the CPU, and on CUDA in half precision."""
    sound, tokens, expected = stock
    whisper = TorchWhisper(checkpoint, "cpu")
    whole = chances(whisper, checkpoint, [np.append(sound, silence(27))[:480_000]], tokens)
    np.testing.assert_allclose(whole, expected, atol=2e-3)
    shortened = chances(whisper, checkpoint, [music(6), sound], tokens)
    assert np.abs(shortened - expected).sum(1).mean() < 0.06


def test_a_cpu_stays_close_to_transformers_whatever_shares_its_batch(checkpoint, stock):
    sound, tokens, expected = stock
    whisper = CpuWhisper(checkpoint, 1)
    alone = chances(whisper, checkpoint, [sound], tokens)
    assert np.abs(alone - expected).sum(1).mean() < 0.08
    among = chances(whisper, checkpoint, [music(1), music(30), sound], tokens)
    assert np.array_equal(alone, among)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 30 * SAMPLE_RATE) | st.integers(28 * SAMPLE_RATE, 30 * SAMPLE_RATE))
def test_frames_keep_all_the_sound_and_stand_for_a_whole_window(checkpoint, samples):
    mel, places, log_sizes = checkpoint.frames(np.zeros(samples, np.float32))
    sounding = -(-samples // 320)
    assert places[:sounding].tolist() == list(range(sounding))
    assert (np.diff(places) > 0).all() and places[-1] == 1499
    assert np.exp(log_sizes).sum() == pytest.approx(1500)
    assert mel.shape == (80, 2 * len(places)) and len(places) < sounding + 350


def test_the_token_for_no_speech_is_the_right_one(checkpoint):
    assert checkpoint.tokenizer.id_to_token(checkpoint.no_speech) == "<|nocaptions|>"


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(5, 1500)), min_size=1, max_size=12))
def test_windows_hold_all_the_speech_once_and_are_nearly_full(pauses_and_speech):
    chances = np.concatenate([np.repeat([0.0, 0.9], steps) for steps in pauses_and_speech])
    sound = np.zeros(len(chances) * STEP_SAMPLES - 7, np.float32)
    windows = speech_windows(sound, chances)
    steps = np.concatenate([window.steps for window in windows])
    assert (np.diff(steps) > 0).all()
    assert set(np.flatnonzero(chances)) <= set(steps)
    assert all(len(window.samples) <= 30 * SAMPLE_RATE for window in windows)
    assert all(len(window.steps) >= 0.7 * WINDOW_STEPS for window in windows[:-1])


def written(tokens, log_chance=-0.2, no_speech_chance=0.0):
    draft = Draft("en", 1.0, no_speech_chance)
    for token in tokens:
        if not draft.finished:
            draft.add(token, log_chance, np.zeros(1))
    return draft


@pytest.mark.parametrize("phrase", [[7], [7, 8, 9], list(range(10, 35))])
def test_a_loop_is_cut_to_its_first_round(phrase):
    draft = written([1, 2, *phrase * 20])
    assert (draft.tokens, len(draft.looks)) == ([1, 2, *phrase], 2 + len(phrase))


def test_words_said_a_few_times_are_no_loop():
    tokens = [1, *[7, 8] * 4, 2, *list(range(10, 30)) * 2]
    assert written(tokens).tokens == tokens


def test_doubtful_text_is_not_believed():
    assert written([1, 2], log_chance=-1.2).believable
    assert not written([1, 2], log_chance=-1.2, no_speech_chance=0.9).believable
    assert not written([1, 2], log_chance=-2.0).believable
    assert not written([]).believable


def test_times_follow_attention_and_never_go_back():
    looks = np.zeros((4, 1500))
    looks[[0, 1, 2, 3], [50, 100, 150, 200]] = 0.4
    looks[2, 10] = looks[3, 1400] = 0.6  # before an earlier token; in the padding
    assert token_times(list(looks), duration_s=10) == pytest.approx([1, 2, 3, 4])


def test_text_without_spaces_breaks_at_pauses_between_whole_characters(checkpoint):
    first, second = (
        checkpoint.tokenizer.encode(text, add_special_tokens=False).ids
        for text in ("本期节目", "鑫源赞助")
    )
    times_s = np.repeat([1.0, 9.0], [len(first), len(second)])
    cues = word_cues(checkpoint.tokenizer, first + second, times_s)
    assert [(round(start_s), text) for start_s, _, text in cues] == [
        (1, "本期节目"),
        (9, "鑫源赞助"),
    ]
