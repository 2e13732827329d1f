import csv

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.encoders.mel import mel_filters
from adpipe.errors import BadFile
from adpipe.media.chunks import SAMPLE_RATE, SMALL_VIEW, FrameChunk, Needs, SoundChunk, WordChunk
from adpipe.media.frames import Frame
from adpipe.media.shots import OpenShot
from adpipe.media.sound import SoundCutter
from tests.media.decoding import decoded, ffmpeg
from tests.videos import make_video, shot_picture


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "three.mp4"
    return make_video(path, [1.04, 2.12, 2.84], fps=25, movflags="faststart")


def test_cuts_are_exact_to_the_frame(video):
    result = decoded(video)
    assert result.cuts == [1.04, 3.16]
    assert (result.shots.start_s[0], result.shots.end_s[-1]) == (0, 6.0)


def test_keyframes_come_from_their_own_shot(video):
    for index, keyframes in enumerate(decoded(video).shots.keyframes[SMALL_VIEW]):
        expected = shot_picture(0, index, SMALL_VIEW[:2]).mean(axis=(0, 1))
        assert np.abs(keyframes.mean(axis=(1, 2)) - expected).max() < 4


def test_each_shots_mel_holds_its_own_tone(video):
    bins = [round(300 * number * 512 / SAMPLE_RATE) for number in (1, 2, 3)]
    loudest = decoded(video).shots.mel[:, :, 4:-4].argmax(axis=1)
    assert np.abs(loudest - mel_filters()[:, bins].argmax(axis=0)[:, None]).max() <= 1


def test_one_picture_a_second(video):
    (chunk,) = decoded(video).of(FrameChunk)
    assert chunk.start_s.tolist() == [0, 1, 2, 3, 4, 5]


def test_a_long_video_comes_in_bounded_parts(tmp_path):
    result = decoded(make_video(tmp_path / "a.mp4", [9.0] * 70, (32, 32), fps=1, audio=False))
    assert result.cuts == [9.0 * n for n in range(1, 70)]
    shots = [(c.part, len(c.start_s), c.last) for c in result.of(type(result.shots))]
    assert shots == [(0, 32, False), (1, 32, False), (2, 6, True)]
    assert [len(chunk.jpegs) for chunk in result.of(FrameChunk)] == [600, 30]


def test_a_silent_clip_under_a_second_is_one_shot(tmp_path):
    result = decoded(make_video(tmp_path / "a.mp4", [0.25], audio=False))
    assert (result.shots.start_s.tolist(), result.shots.end_s.tolist()) == ([0], [0.25])
    assert not result.probe.has_audio
    assert (result.shots.mel == -80).all()


@pytest.mark.parametrize("name", ["late.ts", "late.mkv", "late.mp4", "late.flv"])
def test_times_count_from_the_start_of_the_file(video, tmp_path, name):
    late = ffmpeg("-i", video, "-an", "-c", "copy", "-output_ts_offset", 114, tmp_path / name)
    assert decoded(late).cuts == pytest.approx([1.04, 3.16], abs=0.002)


def test_spliced_broadcast_recordings_keep_counting(video, tmp_path):
    half = ffmpeg("-i", video, "-an", "-c", "copy", tmp_path / "half.ts").read_bytes()
    (tmp_path / "both.ts").write_bytes(half + half)
    result = decoded(tmp_path / "both.ts")
    assert result.probe.duration_s == pytest.approx(12, abs=0.2)
    assert result.cuts[-1] == pytest.approx(9.16, abs=0.2)


def test_reordered_frames_are_not_a_splice(tmp_path):
    slow = make_video(tmp_path / "slow.ts", [20.0], fps=1, audio=False)
    assert decoded(slow).probe.duration_s == 20


def test_a_bad_subtitle_is_a_warning(video, tmp_path):
    cues = "1\n00:00:01,000 --> 00:00:02,000\ncafe\n\n2\n00:00:03,000 --> 00:00:04,000\ntea\n"
    (tmp_path / "s.srt").write_text(cues)
    path = ffmpeg("-i", video, "-i", tmp_path / "s.srt", "-c", "copy", tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    (words,) = decoded(path).of(WordChunk)
    assert (words.words, words.warning) == (["tea"], "some damaged subtitles were skipped")


def test_a_variable_frame_rate(video, tmp_path):
    thin = "select='lt(t,1.5)+gt(t,2.8)+not(mod(n,10))'"
    path = ffmpeg("-i", video, "-vf", thin, "-fps_mode", "vfr", tmp_path / "vfr.mp4")
    assert decoded(path).cuts == [1.04, 3.16]


def test_a_change_of_size_and_sample_rate_midway(video, tmp_path):
    first = ffmpeg("-i", video, "-t", 3.16, tmp_path / "1.ts").read_bytes()
    second = ffmpeg("-ss", 3.16, "-i", video, "-s", "320x240", "-ar", 44100, tmp_path / "2.ts")
    (tmp_path / "both.ts").write_bytes(first + second.read_bytes())
    result = decoded(tmp_path / "both.ts")
    assert result.cuts == pytest.approx([1.04, 3.16], abs=0.15)
    assert len(result.of(SoundChunk)[0].samples) / SAMPLE_RATE == pytest.approx(6, abs=0.3)


def test_late_sound_stays_in_step(video, tmp_path):
    streams = ["-map", "0:v", "-map", "1:a", "-c", "copy"]
    path = ffmpeg("-i", video, "-itsoffset", 2, "-i", video, *streams, tmp_path / "a.mkv")
    samples = decoded(path).of(SoundChunk)[0].samples
    assert (np.abs(samples) > 0.1).argmax() / SAMPLE_RATE == pytest.approx(2, abs=0.1)


def test_rotated_video_is_upright(video, tmp_path):
    rotated = ffmpeg("-i", video, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "r.mp4")
    result, upright = decoded(rotated), decoded(ffmpeg("-i", rotated, tmp_path / "upright.mp4"))
    assert (result.probe.width, result.probe.height) == (upright.probe.width, upright.probe.height)
    pictures = [d.shots.keyframes[SMALL_VIEW].astype(int) for d in (result, upright)]
    assert np.abs(pictures[0] - pictures[1]).mean() < 4


def test_av1(tmp_path):
    assert decoded(make_video(tmp_path / "a.mkv", audio=False, codec="libsvtav1")).cuts == [1.0]


def test_cover_art_is_not_a_picture(video, tmp_path):
    cover = ffmpeg("-i", video, "-frames:v", 1, tmp_path / "cover.png")
    streams = ["-map", "0:a", "-map", "1", "-c:v", "copy"]
    result = decoded(ffmpeg("-i", video, "-i", cover, *streams, tmp_path / "a.mp3"))
    assert (result.probe.width, len(result.shots.start_s)) == (None, 0)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "srt"), ("a.mp4", "mov_text")])
def test_a_subtitle_stream_stands_in_for_speech(video, tmp_path, name, codec):
    (tmp_path / "s.srt").write_text("1\n00:00:02,000 --> 00:00:04,000\n<i>Hallo</i>, Welt\n")
    language = ["-metadata:s:s", "language=ger"]
    inputs = ["-i", video, "-i", tmp_path / "s.srt"]
    result = decoded(ffmpeg(*inputs, "-c", "copy", "-c:s", codec, *language, tmp_path / name))
    (words,) = result.of(WordChunk)
    assert (words.words, words.language, words.source) == (["Hallo,", "Welt"], "de", "subtitles")
    assert words.start_s[0] == pytest.approx(2, abs=0.1)
    assert not result.of(SoundChunk)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv", "a.mov"])
def test_a_truncated_file_fails(video, tmp_path, name):
    data = ffmpeg("-i", video, "-ar", 22050, "-movflags", "faststart", tmp_path / name).read_bytes()
    assert len(decoded(tmp_path / name).cuts) == 2
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(BadFile, match="breaks off"):
        decoded(tmp_path / name)


def overwrite_packets(video, path, chosen):
    data = bytearray(video.read_bytes())
    with av.open(video) as container:
        for packet in [p for p in container.demux(video=0) if p.size][chosen]:
            data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)
    return path


def test_a_bad_packet_is_a_warning_and_a_ruined_end_is_a_failure(video, tmp_path):
    result = decoded(overwrite_packets(video, tmp_path / "a.mp4", slice(50, 51)))
    assert "damaged picture" in result.shots.warning
    assert result.cuts == [1.04, 3.16]
    with pytest.raises(BadFile, match="picture breaks off"):
        decoded(overwrite_packets(video, tmp_path / "b.mp4", slice(70, None)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("<html>404</html>" * 500, "not a video"),
        ("ffconcat version 1.0\nfile '{video}'\n", "not a video"),
        ("#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{video}\n#EXT-X-ENDLIST\n", "not a video"),
    ],
)
def test_what_is_not_media_fails_and_opens_nothing_else(video, tmp_path, content, cause):
    (tmp_path / "a.mp4").write_text(content.format(video=video))
    with pytest.raises(BadFile, match=cause):
        decoded(tmp_path / "a.mp4")


def test_limits_are_refused_before_decoding(tmp_path):
    long = ffmpeg("-f", "lavfi", "-i", "color=s=16x16:r=1/600:d=50000", tmp_path / "long.mkv")
    with pytest.raises(BadFile, match="12 hours"):
        decoded(long, Needs(probe=True))
    source = ["-f", "lavfi", "-i", "color=s=8192x4608:r=1:d=1", "-preset", "ultrafast"]
    with pytest.raises(BadFile, match="8K"):
        decoded(ffmpeg(*source, tmp_path / "huge.mp4"), Needs(probe=True))


@given(st.integers(1, 3000), st.sampled_from([(16, 16), (2048, 1152)]))
def test_the_middle_frame_is_within_a_sixteenth_of_the_shot(count, size):
    image = av.VideoFrame(*size)
    shot = OpenShot(0.0)
    for number in range(count):
        shot.push(Frame(number, number + 1, image))
    first, middle, last = shot.close(count).keyframes
    assert (first.start_s, last.end_s) == (0, count)
    assert abs(middle.start_s - count / 2) <= max(0.5, count / 16)


def test_sound_is_cut_where_it_is_quiet_and_none_is_lost():
    track = np.ones(400 * SAMPLE_RATE, np.float32)
    track[290 * SAMPLE_RATE : 291 * SAMPLE_RATE] = 0
    cutter = SoundCutter()
    chunks = [chunk for block in np.split(track, 80) for chunk in cutter.push(block)]
    chunks.append(cutter.finish())
    assert 290 < chunks[1].start_s < 291
    assert np.array_equal(np.concatenate([chunk.samples for chunk in chunks]), track)


def test_the_awkward_files(shared_data):
    with (shared_data / "awkward/expected.csv").open() as file:
        for row in csv.DictReader(file):
            result = decoded(shared_data / "awkward/files" / row["video_id"])
            probe = result.probe
            size = (str(probe.width or ""), str(probe.height or ""), str(probe.has_audio).lower())
            assert size == (row["width"], row["height"], row["has_audio"]), row
            for end_s in [probe.duration_s, *result.shots.end_s[-1:]]:
                assert float(row["min_duration_s"]) <= end_s <= float(row["max_duration_s"]), row
