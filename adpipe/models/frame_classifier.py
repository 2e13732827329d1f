"""The sponsor paper's baseline: an ImageNet network that calls each frame sponsored or not."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional


class FrameClassifier(nn.Module):
    """uint8 pictures (frames, height, width, 3) -> logits (frames,).

    `architecture` is a timm name. Pictures are scaled to `height`, keeping their shape.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: str, height: int) -> None:
        super().__init__()
        self.height = height
        self.backbone = timm.create_model(architecture, num_classes=0)
        self.width = int(self.backbone.head_hidden_size)  # type: ignore[arg-type]
        self.head = nn.Linear(self.width, 1)
        # From zero, so that the first steps do not send noise into the pretrained weights.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        config = timm.data.resolve_model_data_config(self.backbone)
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(config["std"]).view(3, 1, 1))

    def embed(self, pictures: Tensor) -> Tensor:
        """The last hidden layer, (frames, width): 2048 for ResNet-50."""
        pixels = pictures.permute(0, 3, 1, 2).float()  # still channels-last in memory
        height, width = pixels.shape[-2:]
        if height != self.height:
            size = (self.height, round(width * self.height / height))
            pixels = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        return self.backbone((pixels - self.mean) / self.std)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.embed(pictures)).squeeze(-1)
