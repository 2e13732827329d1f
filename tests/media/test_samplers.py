import numpy as np
import pytest

from adpipe.media import samplers
from adpipe.media.chunks import ColourChunk, Needs
from tests.media.decoding import decoded
from tests.videos import make_video


@pytest.mark.parametrize(("fps", "steps"), [(30, 30), (24, 30), (4, 12)])
def test_steps_tile_the_picture_in_bounded_chunks(tmp_path, monkeypatch, fps, steps):
    monkeypatch.setattr(samplers, "STEPS_A_CHUNK", 10)
    video = make_video(tmp_path / "a.mp4", [1.0, 2.0], fps=fps, audio=False)
    chunks = decoded(video, Needs(colours=True)).of(ColourChunk)
    start_s, end_s, pictures = (
        np.concatenate([getattr(chunk, name) for chunk in chunks])
        for name in ("start_s", "end_s", "pictures")
    )
    assert [(c.part, c.last) for c in chunks] == [
        (n, c is chunks[-1]) for n, c in enumerate(chunks)
    ]
    assert max(len(chunk.pictures) for chunk in chunks) == 10
    assert pictures.shape == (steps, 9, 16, 3)
    assert [*start_s, 3] == pytest.approx([0, *end_s])
    # The first shot is dark, and the second light.
    np.testing.assert_array_equal(pictures.mean(axis=(1, 2, 3)) > 128, start_s >= 1)
