from statistics import NormalDist

import numpy as np
import pytest

from adpipe.runtimes import quantize
from adpipe.runtimes.on_cpu import ov


@pytest.mark.parametrize("turn_all", [False, True])
@pytest.mark.parametrize("lacks_vnni", [False, True])
def test_one_huge_token_spoils_no_other_in_int8(lacks_vnni, turn_all, monkeypatch):
    monkeypatch.setattr(quantize, "lacks_vnni", lambda: lacks_vnni)
    random = np.random.default_rng(0)
    weights, tokens = (random.normal(size=s).astype(np.float32) for s in [(48, 64), (1, 20, 64)])
    tokens[0, 3] *= 1000
    tokens[0, 4] = 0
    given = ov.opset13.parameter(tokens.shape, np.float32)
    model = ov.Model([ov.opset13.matmul(given, weights, False, True)], [given])
    quantize.quantize_per_token(model, turn_all)
    assert any(op.get_element_type() == ov.Type.i8 for op in model.get_ops())
    found, exact = ov.Core().compile_model(model, "CPU")(tokens)[0], tokens @ weights.T
    errors, sizes = (np.linalg.norm(values, axis=-1) for values in (found - exact, exact))
    assert (errors <= 0.03 * sizes + 1e-4).all()


def test_the_quick_gelu_is_near_the_true_one_at_any_size():
    values = np.r_[-1e4, -50, np.linspace(-8, 8, 801), 50, 1e4].astype(np.float32)
    given = ov.opset13.parameter(values.shape, np.float32)
    model = ov.Model([ov.opset13.gelu(given, "erf")], [given])
    quantize.quicken_gelus(model)
    assert "Gelu" not in {op.get_type_name() for op in model.get_ops()}
    found = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(values)[0]
    assert found == pytest.approx([x * NormalDist().cdf(x) for x in values.tolist()], abs=0.002)
