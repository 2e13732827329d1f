import av
import numpy as np
import pytest
import timm
import torch

VIDEOS = 10


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """A timm folder, as the hub has them, of a very small ResNet with random weights."""
    folder = tmp_path_factory.mktemp("weights") / "tiny-resnet"
    torch.manual_seed(0)
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    return folder


@pytest.fixture(scope="session")
def sponsored(tmp_path_factory):
    """A folder with videos/, in which sponsored seconds are redder, and their truth as rows."""
    folder, rng, rows = tmp_path_factory.mktemp("sponsored"), np.random.default_rng(0), []
    (folder / "videos").mkdir()
    for number in range(VIDEOS):
        start = int(rng.integers(0, 9))
        end = start + int(rng.integers(3, 6))
        with av.open(str(folder / f"videos/video-{number:05d}.mp4"), "w") as container:
            stream = container.add_stream("libx264", rate=1, width=64, height=36)
            for second in range(int(rng.integers(14, 18))):
                picture = rng.integers(0, 120, (36, 64, 3), np.uint8)
                picture[..., 0] += np.uint8(130 * (start <= second < end))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode())
        rows.append(f"video-{number:05d},{start},{end}")
    return folder, rows
