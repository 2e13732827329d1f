"""A sponsor read that is only spoken, from the video's file to its span."""

import av
import numpy as np
import pytest

import adpipe
from adpipe.demo.catalog import WEEKEND
from adpipe.media.chunks import SAMPLE_RATE
from tests.sounds import music, say, seconds_of
from tests.videos import shot_picture


def write_video(path, sound):
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", rate=1, width=160, height=90)
        track = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
        for _ in range(round(seconds_of(sound))):
            frame = av.VideoFrame.from_ndarray(shot_picture(0, 0, (160, 90)), "rgb24")
            container.mux(picture.encode(frame))
        block = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
        block.sample_rate, block.pts = SAMPLE_RATE, 0
        container.mux([*track.encode(block), *track.encode(), *picture.encode()])


def test_a_spoken_read_without_captions_is_found(tmp_path):
    hello, valley, *others = (shot.said for shot in WEEKEND)
    before, read, after = map(say, [f"{hello} {valley}", *others])
    opening = music(12)
    write_video(tmp_path / "talk.mp4", np.concatenate([opening, before, read, after]))

    labels = adpipe.label(tmp_path / "talk.mp4", tasks=["sponsors"])

    assert labels.sponsor_status == "checked"
    assert {(line.source, line.language) for line in labels.transcripts} == {("speech", "en")}
    [span] = [span for span in labels.sponsors if span.selected]
    assert span.start_s == pytest.approx(seconds_of(opening, before), abs=4)
    assert span.end_s == pytest.approx(seconds_of(opening, before, read), abs=4)
    assert "sponsor" in span.text
