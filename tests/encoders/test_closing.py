import numpy as np
import pytest

from adpipe.encoders import closing, get_feature, siglip
from adpipe.media.chunks import SQUARE_VIEW, ShotChunk
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows


@pytest.fixture
def loads(monkeypatch):
    """The network is one whose result is a picture's first pixel."""
    devices = []

    def load_network(network, device):
        devices.append(device)
        return lambda pictures: np.array([picture[0, 0] for picture in pictures], np.float32)

    monkeypatch.setattr(siglip, "load_network", load_network)
    monkeypatch.setattr(siglip, "_running", {})
    return devices


def encoder(name):
    return get_feature(name, Settings()).load(Device())


def chunk(*edges_s, **place):
    """Each shot begins red, is green in its middle, and ends blue."""
    start_s, end_s = np.array(edges_s[:-1], float), np.array(edges_s[1:], float)
    shot = np.eye(3, dtype=np.uint8)[:, None, None]
    frames = np.array([shot] * len(start_s))
    keyframes = {closing.VIEW: frames, SQUARE_VIEW: np.array([shot[1:2]] * len(start_s))}
    return ShotChunk(start_s, end_s, [], keyframes, **place)


def test_each_video_has_one_row_however_many_chunks_it_comes_in(loads):
    chunks = chunk(0, 1, 2, last=False), chunk(), chunk(2, 3, 60, part=1), chunk(0, 1)
    first, pictureless, second, short = encoder("closing")(chunks)
    long = FeatureRows.join([FeatureRows.from_bytes(part.to_bytes()) for part in (first, second)])
    assert not pictureless
    assert [(*rows.start_s, *rows.end_s) for rows in (long, short)] == [(58, 60), (0.5, 1)]
    assert long.values.tolist() == short.values.tolist() == [[0, 0, 1]]


def test_only_a_long_shot_that_becomes_a_card_has_a_row_inside_a_video(loads):
    busy, plain = np.random.default_rng(0).integers(1, 256, (2, 64, 64, 3), np.uint8)
    plain[:] = 200
    card = plain.copy()
    card[24:40, 16:48] = 20
    ends = [(plain, card), (card, card), (card, busy), (card, plain), (busy, card), (busy, card)]
    frames = {closing.VIEW: np.array([(busy, *pair) for pair in ends])}
    edges_s = np.array([0.0, 5, 10, 15, 20, 21, 26])
    [rows] = encoder("closing")([ShotChunk(edges_s[:-1], edges_s[1:], [], frames, last=False)])
    assert rows.end_s.tolist() == [5, 26]


def test_it_shares_the_network_with_siglip_which_sees_the_middles(loads):
    middles, _ = encoder("siglip"), encoder("closing")
    assert len(loads) == 1
    assert not middles([chunk()])[0]
    assert middles([chunk(0, 1, 2)])[0].values.tolist() == [[0, 1, 0]] * 2
