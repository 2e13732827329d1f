import numpy as np
import pytest

from adpipe.media import transitions
from adpipe.media.chunks import SMALL_VIEW, Needs
from adpipe.media.cues import GLANCE_SIZE, Stepper
from benchmarks.shot_accuracy import published_clips, score
from tests.media.decoding import decoded, ffmpeg
from tests.videos import make_video, shot_picture

SHOTS = Needs(shots=True, views=frozenset([SMALL_VIEW]))
SOURCES = [
    *("-f", "lavfi", "-i", "testsrc2=s=160x90:r=25:d=7,format=yuv420p"),
    *("-f", "lavfi", "-i", "mandelbrot=s=160x90:r=25,trim=0:5,format=yuv420p"),
]


def edited(tmp_path, graph):
    return decoded(
        ffmpeg(*SOURCES, "-filter_complex", graph, "-pix_fmt", "yuv420p", tmp_path / "a.mp4"), SHOTS
    )


@pytest.mark.parametrize("length_s", [0.2, 1, 2])
@pytest.mark.parametrize("kind", ["fade", "fadeblack", "fadewhite", "wipeleft", "circleopen"])
def test_a_gradual_transition_parts_two_shots(tmp_path, kind, length_s):
    (cut_s,) = edited(tmp_path, f"xfade={kind}:{length_s}:3.5").cuts
    assert 3.5 <= cut_s <= 3.5 + length_s


def test_keyframes_are_not_blends(tmp_path):
    still = "trim=end_frame=1,tpad=stop=100:stop_mode=clone"
    result = edited(tmp_path, f"[0]{still}[a];[1]{still}[b];[a][b]xfade=fade:1:2,fade=in:0:12")
    keyframes = result.shots.keyframes[SMALL_VIEW].astype(int)
    assert len(keyframes) == 2
    assert np.abs(keyframes - keyframes[:, 1:2]).mean(axis=(2, 3, 4)).max() < 10


def test_fading_in_and_out_adds_no_shot(tmp_path):
    assert edited(tmp_path, "[1]nullsink;[0]fade=in:0:25,fade=out:150:25").cuts == []


@pytest.mark.parametrize(("frames", "light"), [(1, 1), (2, 0.5), (3, 0.8)])
def test_a_flash_is_not_a_cut(tmp_path, frames, light):
    flash = f"eq=brightness={light}:enable='between(n,60,{59 + frames})'"
    assert edited(tmp_path, f"[1]nullsink;[0]{flash}").cuts == []


@pytest.mark.parametrize("fps", [12, 24, 30, 60])
def test_quick_cuts_are_exact_at_any_frame_rate(tmp_path, fps):
    frames = np.random.default_rng(fps).integers(fps // 3, fps, 20)
    path = make_video(tmp_path / "a.mp4", frames / fps, (64, 36), fps, audio=False)
    assert decoded(path, SHOTS).cuts == pytest.approx(frames.cumsum()[:-1] / fps, abs=1e-4)


def pictures(tmp_path, lengths, fps=25):
    """A file for each of some unlike shots, as FFmpeg's inputs."""
    paths = [
        make_video(tmp_path / f"{seed}.mp4", [length / fps], fps=fps, audio=False, seed=seed)
        for seed, length in enumerate(lengths)
    ]
    return [word for path in paths for word in ("-i", path)]


def test_shots_of_three_frames_are_found(tmp_path):
    lengths = [30, 3, 4, 3, 5, 3, 4, 30]
    path = ffmpeg(*pictures(tmp_path, lengths), "-filter_complex", "concat=8", tmp_path / "a.mp4")
    assert decoded(path, SHOTS).cuts == pytest.approx(np.cumsum(lengths)[:-1] / 25)


def test_dissolves_that_touch_are_each_found(tmp_path):
    graph = "[0][1]xfade=fade:1:1[a];[a][2]xfade=fade:1:2[b];[b][3]xfade=fade:1:3,format=yuv420p"
    inputs = pictures(tmp_path, [51, 51, 51, 50])
    path = ffmpeg(*inputs, "-filter_complex", graph, tmp_path / "a.mp4")
    assert decoded(path, SHOTS).cuts == pytest.approx([1.5, 2.5, 3.5], abs=0.25)


def test_a_cut_to_black_and_a_fade_from_it_are_one(tmp_path):
    graph = "[0]trim=0:2[a];[1]fade=in:3:15[b];[a][b]concat"
    assert edited(tmp_path, graph).cuts == [2]


def test_verdicts_do_not_depend_on_where_blocks_fall(monkeypatch):
    rng, stepper, steps = np.random.default_rng(0), Stepper(), []
    for number, index in enumerate(np.cumsum(rng.random(500) < 0.05)):
        glance = np.roll(shot_picture(0, index, GLANCE_SIZE), number, axis=1)
        steps += stepper.push(number / 25, glance, None)

    def chances():
        judge = transitions.Judge()
        verdicts = [verdict for step in steps for verdict in judge.push(step)] + judge.finish()
        return np.array([verdict[1:] for verdict in verdicts])

    in_blocks = chances()
    monkeypatch.setattr(transitions, "_BLOCK", len(steps))
    assert in_blocks == pytest.approx(chances(), abs=0.01)


def test_plain_colours_are_shots(tmp_path):
    colours = ["red", "blue", "green", "white", "black", "gray", "yellow", "black", "navy"]
    inputs = [word for c in colours for word in ("-f", "lavfi", "-i", f"color={c}:64x36:d=1")]
    path = ffmpeg(*inputs, "-filter_complex", "concat=9", tmp_path / "a.mp4")
    assert decoded(path, SHOTS).cuts == list(range(1, 9))


def test_the_published_transitions(shared_data):
    assert score(published_clips(shared_data), 0.04)[:3] == [10, 10, 0]
