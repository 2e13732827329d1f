"""Frames that are left out change no time, no cut and no decoded picture."""

import threading
from contextlib import closing

import av
import numpy as np
import pytest

from adpipe.media.chunks import Needs, PrintChunk
from adpipe.media.decoders import read_frames
from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.skimming import skim_frames
from adpipe.media.source import MediaFile
from tests.media.decoding import decoded, ffmpeg
from tests.videos import make_video, shot_picture

SHOT_FRAMES = [30, 17, 3, 22, 4, 41, 18]
# As a hardware encoder would: whatever the picture does, so that cuts fall on any kind of frame.
FIXED = "scenecut=0:b-adapt=0:keyint=25"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "source.mp4"
    return make_video(path, np.divide(SHOT_FRAMES, 25), (128, 72), fps=25, audio=False)


@pytest.fixture(scope="module")
def fixed(source):
    return ffmpeg("-i", source, "-x264-params", FIXED, source.with_name("fixed.mp4"))


def frames_of(path, threads=1):
    """Skimmed, and all decoded."""
    with path.open("rb") as file:
        media = MediaFile(file.fileno(), threads)
        frames = list(skim_frames(media, Look())), list(read_frames(media))
    assert media.warnings == []
    return frames


def assert_same_frames(path, threads=1):
    """The share that was left out."""
    skimmed, whole = frames_of(path, threads)
    for ours, theirs in zip(skimmed, whole, strict=True):
        assert (ours.start_s, ours.end_s) == (theirs.start_s, theirs.end_s)
        assert ours.between or np.array_equal(ours.image.to_ndarray(), theirs.image.to_ndarray())
    return np.mean([frame.between is not None for frame in skimmed])


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("a.mp4", "bframes=3"),
        ("a.mp4", "bframes=7:b-pyramid=strict"),
        ("a.mkv", "bframes=2:b-pyramid=none"),
        ("a.mp4", "open-gop=1"),
        ("a.ts", "slices=2"),
        ("a.flv", "interlaced=1"),
    ],
)
def test_cuts_are_exact_with_frames_left_out(source, tmp_path, name, parameters):
    coding = ["-c:v", "libx264", "-x264-params", f"{FIXED}:{parameters}"]
    path = ffmpeg("-i", source, *coding, tmp_path / name)
    assert assert_same_frames(path) == assert_same_frames(path, threads=3) > 0.3
    cuts_s = np.cumsum(SHOT_FRAMES)[:-1] / 25
    assert decoded(path, Needs(shots=True), threads=2).cuts == pytest.approx(cuts_s)


@pytest.mark.parametrize("start_s", [0.36, 0.4, 0.44, 0.48])
def test_an_edit_list_may_begin_at_any_frame(fixed, tmp_path, start_s):
    path = ffmpeg("-ss", start_s, "-i", fixed, "-c", "copy", tmp_path / "a.mp4")
    assert assert_same_frames(path, threads=2) > 0.3


@pytest.mark.parametrize("name", ["a.avi", "a.h264", "a.mp4"])
def test_nothing_is_left_out_if_times_do_not_tell_the_order(fixed, tmp_path, name):
    bare = ffmpeg("-i", fixed, "-c", "copy", tmp_path / "bare.h264")
    assert assert_same_frames(ffmpeg("-i", bare, "-c", "copy", tmp_path / name)) == 0


def test_a_change_of_size_reaches_every_thread(source, tmp_path):
    coding = ["-c:v", "libx264", "-x264-params", FIXED, tmp_path / "part.ts"]
    parts = [ffmpeg("-i", source, "-s", size, *coding).read_bytes() for size in ("128x72", "96x64")]
    (path := tmp_path / "both.ts").write_bytes(b"".join(parts))
    assert assert_same_frames(path, threads=4) > 0.3


def test_damage_looks_the_same_on_any_number_of_threads(fixed, tmp_path):
    data = bytearray(fixed.read_bytes())
    with av.open(fixed) as container:
        for packet in [packet for packet in container.demux() if packet.is_keyframe][1:]:
            data[packet.pos + 40 : packet.pos + packet.size] = b"\x55" * (packet.size - 40)
    (path := tmp_path / "a.mp4").write_bytes(data)
    one, three = (decoded(path, Needs(prints=True), n).of(PrintChunk)[0] for n in (1, 3))
    np.testing.assert_array_equal(one.pictures, three.pictures)


def test_prints_keep_time(tmp_path):
    pan = ["-f", "lavfi", "-i", "testsrc=s=400x90:r=30:d=3,crop=160:90:n/2:0,format=yuv420p"]
    paths = [
        ffmpeg(*pan, "-x264-params", f"{FIXED}:qp=10:bframes={count}", tmp_path / f"{count}.mp4")
        for count in (0, 3)
    ]
    whole, skimmed = (
        decoded(path, Needs(prints=True)).of(PrintChunk)[0].pictures.astype(int) for path in paths
    )
    assert np.abs(whole - skimmed).mean() < np.abs(np.diff(whole, axis=0)).mean() / 3


def test_stopping_early_leaves_no_thread(fixed, monkeypatch):
    monkeypatch.setattr("adpipe.media.skimming._PIXELS_AHEAD", 0)
    before = threading.active_count()
    with fixed.open("rb") as file, closing(skim_frames(MediaFile(file.fileno(), 3), Look())) as all:
        next(all)
        assert threading.active_count() == before + 3
    assert threading.active_count() == before


@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj420p", "yuv420p10le", "yuv422p10le"])
def test_halving_first_gives_the_same_picture(pixels):
    image = av.VideoFrame.from_ndarray(shot_picture(0, 1, (1288, 728)), "rgb24")
    frame = Frame(0, 1, image.reformat(format=pixels, dst_colorspace="ITU709"))
    expected = frame.image.reformat(160, 90, "rgb24", interpolation="BICUBIC").to_ndarray()
    assert np.abs(Scaler(160, 90, Look())(frame).astype(int) - expected).mean() < 1
    assert len(frame.halves) == 2
