"""The two CNNs that are trained with each of the structuring paper's submodels."""

from functools import partial

from torch import Tensor, cat, nn, tensor
from torch.utils.checkpoint import checkpoint

PICTURE_WEIGHTS = "timm/resnet18.tv_in1k"
# Their activations take about 3 GB in training. A larger batch goes through in parts, each of which
# is computed again for its gradient.
PIXELS_A_PASS = 128 * 224 * 224

# A batch holds hundreds of shots and the paper's rate moves the weights fast. At torch's momentum
# the statistics lag by many epochs on a small set, and early stopping judges a broken network.
_batch_norm = partial(nn.BatchNorm2d, momentum=0.5)


class PictureCnn(nn.Module):
    """ResNet-18. RGB, uint8 (shots, height, width, 3) -> (shots, 512).

    It is built without weights: training loads PICTURE_WEIGHTS, and a model folder has its own.
    """

    width = 512
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        self.resnet = resnet18(norm_layer=_batch_norm)
        self.resnet.fc = nn.Identity()
        self.register_buffer("mean", 255 * tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("spread", 255 * tensor([0.229, 0.224, 0.225]), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        if self.training and len(pictures) == 1:
            # A small picture ends as a single value a channel, which batch norm refuses.
            return self(pictures.expand(2, -1, -1, -1))[:1]
        passes = -(-pictures[..., 0].numel() // PIXELS_A_PASS)
        if passes == 1:
            return self._pass(pictures)
        parts = pictures.tensor_split(passes)
        return cat([checkpoint(self._pass, part, use_reentrant=False) for part in parts])

    def _pass(self, pictures: Tensor) -> Tensor:
        return self.resnet(((pictures - self.mean) / self.spread).permute(0, 3, 1, 2))


class MelCnn(nn.Module):
    """Six 3x3 convolutions, then the mean. Decibels, (shots, bands, steps) -> (shots, 128)."""

    width = 128

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _batch_norm(1),
            _convolution(1, 16, stride=2),
            _convolution(16, 32, stride=2),
            _convolution(32, 64, stride=2),
            _convolution(64, 64, stride=2),
            _convolution(64, 128, stride=1),
            _convolution(128, self.width, stride=2),
        )

    def forward(self, mel: Tensor) -> Tensor:
        return self.layers(mel[:, None].float()).mean((2, 3))


def _convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        _batch_norm(outputs),
        nn.ReLU(inplace=True),
    )
