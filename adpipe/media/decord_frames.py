"""decord, as a second decoder. It reads fewer kinds of file than PyAV.

decord puts its own old FFmpeg and C++ runtime before every library that is loaded after it, which
can crash the process. So it is imported last, and only in the decoding child.
"""

from collections.abc import Iterator

import av

from adpipe.errors import BadFile
from adpipe.media import pyav_frames
from adpipe.media.frames import Frame
from adpipe.media.source import MediaFile


def read_frames(file: MediaFile) -> Iterator[Frame]:
    """The frames are upright already."""
    # decord counts from the start of the picture, and a player from the start of the file.
    first = next(pyav_frames.read_frames(file))
    import decord

    try:
        reader = decord.VideoReader(f"/dev/fd/{file.descriptor}", num_threads=file.threads)
        spans = reader.get_frame_timestamp(range(len(reader))).astype(float)
        for start_s, end_s in (spans - spans[0, 0] + first.start_s).tolist():
            image = av.VideoFrame.from_numpy_buffer(reader.next().asnumpy(), format="rgb24")
            image.color_trc = first.image.color_trc
            image.color_primaries = first.image.color_primaries
            yield Frame(start_s, end_s, image)
    except (decord.DECORDError, RuntimeError, AssertionError, StopIteration):
        raise BadFile("decord cannot read its picture; try `--decoder pyav`") from None
