"""A network gives in labelling, with NumPy, what it gave in training, with torch."""

import numpy as np
import pytest
import torch

from adpipe.models.layers import Layers
from adpipe.models.model import weights_of
from adpipe.models.scenes.networks import span_scores, tag_logits
from adpipe.models.sponsors.network import step_outputs
from adpipe.models.sponsors.terms import TERMS
from adpipe.recipes.scenes.networks import SpanScorer, Tagger
from adpipe.recipes.sponsors.network import SponsorNet


def assert_same(network, function, *inputs):
    def converted(value):
        is_dict = isinstance(value, dict)
        return {k: converted(v) for k, v in value.items()} if is_dict else value.numpy()

    with torch.no_grad():
        for name, weights in network.state_dict().items():
            weights += 0.2 * torch.randn_like(weights) * ("table" not in name)
        expected = network.eval()(*inputs).numpy()
    found = function(Layers(weights_of(network)), *map(converted, inputs))
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_networks(seed):
    torch.manual_seed(seed)
    inputs = {"text": torch.randn(2, 70, 5), TERMS: torch.randint(9, (2, 70, 4)).float()}
    assert_same(SponsorNet({"text": 5}, 16, 3, 8), step_outputs, inputs, torch.rand(2, 70) < 0.9)
    for version in (1, 2):
        cues = torch.randn(2, 6, 7), torch.randn(2, 6, 5, 30)
        assert_same(SpanScorer(7, 30, version), span_scores, *cues)
    scenes = {"inputs": torch.randn(6, 9), "matches": torch.randn(6, 3) / 20}
    scenes |= {"shares": torch.rand(6), "sizes": torch.tensor([1, 3, 2])}
    assert_same(Tagger(9, torch.randn(3, 4) / 20), tag_logits, scenes)
