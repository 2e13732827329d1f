"""Changes of clock, rare colour spaces, black bars, and sound that a plain mix would lose."""

import numpy as np
import pytest

from adpipe.media.chunks import SAMPLE_RATE, SMALL_VIEW, ColourChunk, FrameChunk, Needs, SoundChunk
from adpipe.media.jpeg import decode_jpegs
from adpipe.media.probe import picture_shares
from tests.media.decoding import decoded, ffmpeg
from tests.videos import make_video

PICTURES = Needs(True, True, frozenset([SMALL_VIEW]), frames=True, colours=True)
FROM_709 = "zscale=min=709:tin=709:pin=709:rin=tv"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("media") / "two.mp4", [1.0, 2.0], fps=25)


@pytest.fixture(scope="module")
def plain(video):
    tags = ["-colorspace", "bt709", "-color_trc", "bt709", "-color_primaries", "bt709"]
    return ffmpeg("-i", video, "-an", *tags, video.with_name("plain.mp4"))


def pictures(result):
    """Those of every kind that a network or a person is shown."""
    return [
        result.shots.keyframes[SMALL_VIEW],
        decode_jpegs(result.shots.thumbnails).mean(axis=(1, 2)),
        decode_jpegs(result.of(FrameChunk)[0].jpegs),
        result.of(ColourChunk)[0].pictures,
    ]


def difference(one, other):
    pairs = zip(pictures(one), pictures(other), strict=True)
    return max(np.abs(ours.astype(int) - theirs).mean() for ours, theirs in pairs)


def sound(path):
    return decoded(path, Needs(speech=True)).of(SoundChunk)[0].samples


def strength(samples, hertz):
    wave = np.exp(2j * np.pi * hertz * np.arange(len(samples)) / SAMPLE_RATE)
    return 2 * abs((samples * wave).mean())


@pytest.mark.parametrize(
    "clocks_s",
    [
        (5000, 0),
        (0, 5000),
        (10, 12.5),
        (0, 0, 0, 0, 0, 0),
        (70, 9000, 20, 60000),
        (95441, 70, 95440),
    ],
)
def test_changes_of_clock_leave_picture_and_sound_in_step(video, tmp_path, clocks_s):
    # The sound is shorter than the picture, so closing each stream's jumps alone would drift.
    short = ffmpeg("-i", video, "-c:v", "copy", "-af", "atrim=0:2.7", tmp_path / "short.mp4")
    with (tmp_path / "all.ts").open("wb") as file:
        for clock_s in clocks_s:
            part = ffmpeg(
                "-i", short, "-c", "copy", "-output_ts_offset", clock_s, tmp_path / "a.ts"
            )
            file.write(part.read_bytes())
    result = decoded(tmp_path / "all.ts")
    count = len(clocks_s)
    assert result.probe.duration_s == pytest.approx(3 * count, abs=0.1 * count)
    assert len(result.cuts) == 2 * count - 1
    samples = result.of(SoundChunk)[0].samples
    for cut_s in result.cuts[::2]:
        before, after = (round((cut_s + s) * SAMPLE_RATE) for s in (-0.25, 0.15))
        assert strength(samples[before : before + 1600], 300) > 0.2
        assert strength(samples[after : after + 1600], 600) > 0.2


def test_a_long_gap_in_the_sound_alone_is_not_a_change_of_clock(tmp_path):
    whole = make_video(tmp_path / "a.mp4", [16.0, 2.0], (32, 32), fps=5)
    gap = "aselect='not(between(t,1,16))'"
    samples = sound(ffmpeg("-i", whole, "-c:v", "copy", "-af", gap, tmp_path / "a.ts"))
    assert strength(samples[17 * SAMPLE_RATE : 17 * SAMPLE_RATE + 1600], 600) > 0.2


@pytest.mark.parametrize(
    "conversion",
    [
        "t=smpte2084:p=2020:m=2020_ncl:npl=100,format=yuv420p10le",
        "t=smpte2084:p=2020:m=2020_ncl:npl=203,format=yuv420p10le",
        "t=arib-std-b67:p=2020:m=2020_ncl:npl=203,format=yuv420p10le",
        "t=smpte2084:p=2020:m=ictcp,format=yuv444p10le",
        "m=2020_ncl,format=yuv420p,setparams=colorspace=bt2020c",
        "p=smpte432,format=yuv420p",
        "m=ycgco,format=yuv444p",
        "m=chroma-derived-nc,format=yuv420p",
        "m=fcc:r=pc,format=yuv422p12le",
        "t=linear,format=yuv444p16le",
        "m=gbr,format=gbrp10le",
    ],
)
def test_every_colour_space_gives_the_same_pictures(plain, tmp_path, conversion):
    path = ffmpeg(
        "-i", plain, "-vf", f"{FROM_709}:{conversion}", "-c:v", "ffv1", tmp_path / "a.mkv"
    )
    assert difference(decoded(path, PICTURES), decoded(plain, PICTURES)) < 7


@pytest.mark.parametrize("size", ["480:90", "160:162", "240:162"])
@pytest.mark.parametrize("logo", ["", ",drawbox=4:4:12:8:white:fill"])
def test_black_bars_change_nothing(plain, tmp_path, size, logo):
    barred = ffmpeg("-i", plain, "-vf", f"pad={size}:-1:-1{logo}", tmp_path / "a.mp4")
    result, expected = decoded(barred, PICTURES), decoded(plain, PICTURES)
    assert result.cuts == expected.cuts
    assert difference(result, expected) < 4


def test_bars_are_found_after_a_black_opening(plain, tmp_path):
    barred = ffmpeg(
        "-i",
        plain,
        "-vf",
        "fade=in:0:20,pad=480:90:-1:-1",
        "-g",
        999,
        "-sc_threshold",
        0,
        tmp_path / "a.mp4",
    )
    assert decoded(barred, PICTURES).shots.keyframes[SMALL_VIEW][-1, :, :, :5].mean() > 100


def test_lettering_on_black_and_a_dark_side_are_not_bars():
    lettering, dark_side = np.zeros((2, 90, 160), bool)
    lettering[40:50, 30:130] = dark_side[:, 50:] = True
    assert picture_shares(lettering) == picture_shares(dark_side) == (1, 1)


def test_out_of_phase_channels_do_not_cancel(video, tmp_path):
    level = {
        sign: sound(
            ffmpeg("-i", video, "-af", f"pan=stereo|c0=c0|c1={sign}*c0", tmp_path / "a.wav")
        )
        for sign in (1, -1)
    }
    assert level[-1].std() == pytest.approx(level[1].std(), rel=0.01)
    assert level[1].std() > 0.2


@pytest.mark.parametrize(
    ("options", "is_mixed"),
    [
        ([], True),
        (["-metadata:s:a", "language=eng"], True),
        (["-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=spa"], False),
        (["-disposition:a:1", "comment"], False),
        (["-metadata:s:a:1", "title=Director's commentary"], False),
        (["-ac", 2], False),
    ],
)
def test_mono_tracks_are_mixed_unless_they_are_alternatives(tmp_path, options, is_mixed):
    tones = ["-f", "lavfi", "-i", "sine=300:d=6", "-f", "lavfi", "-i", "sine=700:d=7"]
    path = ffmpeg(*tones, "-map", 0, "-map", 1, *options, "-c", "flac", tmp_path / "a.mkv")
    samples = sound(path)
    assert strength(samples, 300) > 0.05
    assert (strength(samples, 700) > 0.05) == is_mixed


def test_the_reported_files(shared_data):
    folder = shared_data / "reported/files"

    def seen(name):
        return decoded(folder / name, PICTURES)

    for result in map(seen, ["clock-jumps-back.ts", "clock-jumps-forward.ts"]):
        assert (result.probe.duration_s, result.cuts) == (pytest.approx(10), [5])
    assert seen("constant-luminance.mp4").probe.duration_s == pytest.approx(5)
    hdr, sdr = (pictures(seen(name))[2][:3].astype(int) for name in ("hdr-pq.mp4", "plain.mp4"))
    assert np.abs(hdr - sdr).mean() < 7
    cuts = seen("portrait.mp4").cuts
    assert (seen("portrait-with-bars.mp4").cuts, len(cuts)) == (cuts, 13)
    assert seen("camera-flash.mp4").cuts == []
    for name in ("dissolve.mp4", "through-white.mp4", "wipe.mp4"):
        assert seen(name).cuts == [pytest.approx(4.5, abs=0.5)], name
    for name in ("out-of-phase.mp3", "speech-on-second-mono-track.mkv"):
        assert sound(folder / name)[6 * SAMPLE_RATE : 24 * SAMPLE_RATE].std() > 0.03
