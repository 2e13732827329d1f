import numpy as np
import pytest

from adpipe.encoders import get_feature
from adpipe.media.chunks import LevelChunk
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from tests.media.decoding import decoded
from tests.videos import make_video


def loudness(video):
    feature = get_feature("loudness", Settings())
    [rows] = feature.load(Device())(decoded(video, feature.needs).of(LevelChunk))
    return rows


def test_a_tone_has_its_level_every_tenth_of_a_second(tmp_path):
    rows = loudness(make_video(tmp_path / "tone.mp4", shots_s=[7]))
    assert rows.start_s == pytest.approx(np.arange(70) / 10)
    assert rows.values[1:-1] == pytest.approx(10 * np.log10(0.3**2 / 2), abs=0.5)


def test_a_video_with_no_sound_has_no_rows(tmp_path):
    assert not loudness(make_video(tmp_path / "mute.mp4", audio=False))
