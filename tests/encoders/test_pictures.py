import av
import numpy as np
import pytest
import torch

from adpipe.encoders.dino import DINO
from adpipe.encoders.imagenet import INCEPTION, RESNET50
from adpipe.encoders.shots import each_keyframe
from adpipe.encoders.siglip import SIGLIP
from adpipe.runtimes import load_network
from adpipe.runtimes.network import Device
from adpipe.runtimes.on_cuda import TorchRuntime


def cosines(one, other):
    return (one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)


def real_frames(shared_data, width, height):
    for path in sorted((shared_data / "ads/videos").iterdir())[::6]:
        with av.open(path) as container:
            container.seek(container.duration // 3)
            yield next(container.decode(video=0)).to_ndarray(
                width=width, height=height, format="rgb24"
            )


@pytest.mark.parametrize("network", [RESNET50, INCEPTION, SIGLIP, DINO], ids=lambda n: n.name)
def test_int8_stays_close_to_fp32_on_real_frames(shared_data, network):
    frames = list(real_frames(shared_data, *network.definition["picture"]))
    exact = TorchRuntime(network.build(), "cpu", batch_size=4)(frames)
    run = load_network(network, Device("cpu", 2))
    assert cosines(run(frames), exact).mean() >= 0.99
    assert np.array_equal(run(frames[:3])[2], run(frames[2:4])[0])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("network", [RESNET50, INCEPTION, SIGLIP], ids=lambda n: n.name)
def test_half_precision_stays_close_to_fp32(network):
    pictures = np.concatenate([picture for (picture,) in network.samples()])
    exact = TorchRuntime(network.build(), "cpu", batch_size=8)(pictures)
    assert cosines(load_network(network, Device("cuda"))(pictures), exact).mean() >= 0.999


def test_an_end_frame_like_the_middle_is_not_encoded_again():
    shades = [(100, 101, 200), (0, 50, 50)]
    shots = [np.stack([np.full((8, 8, 3), shade, np.uint8) for shade in shot]) for shot in shades]
    encoded = []

    def run(pictures):
        encoded.extend(int(picture.mean()) for picture in pictures)
        return np.array(encoded, float)[:, None]

    assert each_keyframe(run, shots, 8)[..., 0].tolist() == [[101, 101, 200], [0, 50, 50]]
    assert encoded == [101, 200, 50, 0]


def test_the_batch_shrinks_when_the_card_is_out_of_memory():
    class SmallCard(torch.nn.Module):
        def forward(self, items):
            if len(items) > 3:
                raise torch.OutOfMemoryError
            return items * 2

    run = TorchRuntime(SmallCard(), "cpu", batch_size=16)
    assert run(np.arange(20.0)[:, None])[:, 0].tolist() == list(range(0, 40, 2))
    assert run.batch_size == 2
