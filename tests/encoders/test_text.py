import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from adpipe.encoders import text
from adpipe.runtimes.on_cuda import TorchRuntime
from adpipe.runtimes.weights import pretrained
from adpipe.store.feature_rows import FeatureRows
from tests.passages import READ, SPANISH_TALK, TALK


def words(sentence):
    said = sentence.split()
    return FeatureRows(np.arange(len(said)) * 0.3, np.arange(1, len(said) + 1) * 0.3, text=said)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("“Hello,”", "hello"),
        ("It’s", "it's"),
        ("Shop.com/Deal.", "shop.com/deal"),
        ("20%!", "20%"),
        ("¿Qué?", "qué"),
        ("你好。", "你好"),
        ("…", ""),
    ],
)
def test_case_and_punctuation_are_dropped(written, plain):
    assert text.plain(written) == plain


def test_captions_of_any_style_encode_alike(encode_text):
    people, automatic = encode_text([words("Well, THAT is it. Bye!"), words("well that is it bye")])
    assert np.array_equal(people.values, automatic.values)


def test_only_seconds_with_words_have_rows(encode_text):
    far_apart = FeatureRows(np.array([2.1, 9e6]), np.array([2.5, 9e6 + 0.4]), text=["yes", "no"])
    rows, empty, marks = encode_text([far_apart, FeatureRows(), words("... !")])
    assert rows.start_s.tolist() == [2, 9e6]
    assert (rows.values.shape, rows.values.dtype) == ((2, text.WIDTH), np.float16)
    assert len(empty) == len(marks) == 0


def test_tokens_are_those_of_the_models_own_tokenizer():
    own = Tokenizer.from_file(str(pretrained(text.MODEL) / "tokenizer.json"))
    for word in {*text.ordinary_talk().split(), "😀😀", "a\u200bb", "ﷺ", "𓀀x", "<s>", "…"}:
        expected = own.encode(text.plain(word), add_special_tokens=False).ids
        assert text.timed_tokens(words(word))[0].tolist() == expected


@given(st.integers(1, 400))
def test_each_token_is_answered_for_once(count):
    windows, positions = text.token_windows(np.arange(count) + 10)
    assert positions[positions >= 0].tolist() == list(range(count))
    assert (windows[positions >= 0] - 10).tolist() == list(range(count))


def test_int8_stays_close_to_full_precision(encode_text):
    transcripts = [words(" ".join([*TALK, READ])), words(SPANISH_TALK), words("just a few words")]
    exact = text.TextEncoder(TorchRuntime(text.NETWORK.build(), "cpu"))
    for one, other in zip(encode_text(transcripts), exact(transcripts), strict=True):
        a, b = (rows.values.astype(float) for rows in (one, other))
        assert ((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))).mean() >= 0.99


def test_encoding_on_a_cpu_and_importing_the_labeller_need_no_torch(encode_text):
    script = """
import sys, numpy
import adpipe.tasks.sponsors.labelling
from adpipe.encoders import text
rows = text.FeatureRows(numpy.zeros(1), numpy.ones(1), text=["hello"])
assert len(text.feature(None).load(text.Device())([rows])[0]) == 1
assert not {"torch", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
