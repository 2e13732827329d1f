"""decord is only ever imported in the decoding child: in this process it could crash torch."""

from importlib.util import find_spec

import numpy as np
import pytest

from adpipe.errors import BadFile
from adpipe.media.child import IsolatedDecoder
from adpipe.media.chunks import DecodeRequest, Needs, ShotChunk, View
from benchmarks.shot_accuracy import marks_of
from tests.videos import make_video

pytestmark = pytest.mark.skipif(not find_spec("decord"), reason="needs the extra [decord]")
VIEW = View(64, 36)


@pytest.fixture(scope="module")
def shots_of():
    child = IsolatedDecoder()

    def decode(path, decoder):
        request = DecodeRequest(Needs(shots=True, views=frozenset({VIEW})), decoder=decoder)
        with path.open("rb") as file:
            chunks = list(child.decode(file.fileno(), request))
        return next(chunk for chunk in chunks if isinstance(chunk, ShotChunk))

    yield decode
    child.interrupt()


def assert_same_shots(ours, theirs):
    np.testing.assert_allclose(ours.start_s, theirs.start_s, atol=0.002)
    np.testing.assert_allclose(ours.end_s, theirs.end_s, atol=0.002)
    assert np.abs(ours.keyframes[VIEW].astype(int) - theirs.keyframes[VIEW]).mean() < 4


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_cuts_and_keyframes_agree_with_pyav(shots_of, tmp_path, name):
    path = make_video(tmp_path / name, shots_s=[1.0, 2.0, 1.5])
    found = shots_of(path, "decord")
    np.testing.assert_allclose(found.end_s - found.end_s[0], [0, 2, 3.5], atol=0.002)
    assert_same_shots(found, shots_of(path, "pyav"))


def test_cuts_of_a_real_ad_agree_with_pyav(shots_of, shared_data):
    path = shared_data / "ads/videos/india-02.mp4"
    ours, theirs = (shots_of(path, decoder).end_s * 30 / 1.001 for decoder in ("pyav", "decord"))
    cuts = {first for first, _, kind in marks_of(path) if kind == "cut"}
    assert len(cuts) == 17
    assert cuts <= set(ours.round()) & set(theirs.round())
    # A gradual transition is a judgement, which slightly other pixels can change.
    assert abs(len(ours) - len(theirs)) <= 1


def test_a_codec_that_decord_lacks_fails_that_file_and_names_the_way_out(shots_of, tmp_path):
    path = make_video(tmp_path / "av1.mp4", codec="libsvtav1", audio=False)
    with pytest.raises(BadFile, match="--decoder pyav"):
        shots_of(path, "decord")
    assert len(shots_of(path, "pyav").start_s) == 2
