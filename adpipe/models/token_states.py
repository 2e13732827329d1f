"""A frozen BERT that describes each token."""

from pathlib import Path

import torch
from torch import nn


class TokenStates(nn.Module):
    """Token ids (batch, tokens) -> their states after `layers` layers (batch, tokens, width)."""

    def __init__(self, folder: Path, layers: int, pad: int) -> None:
        from transformers import BertModel
        from transformers.utils import logging

        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        bert = BertModel.from_pretrained(folder, add_pooling_layer=False)
        self.embeddings = bert.embeddings
        self.blocks = bert.encoder.layer[:layers]
        self.pad = pad

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        states = self.embeddings(tokens)
        # Enough to hide padding from attention, yet within the range of half precision.
        mask = (tokens == self.pad)[:, None, None].to(states.dtype) * -1e4
        for block in self.blocks:
            states = block(states, mask)
        return states
