import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from adpipe.runtimes.on_cpu import OpenVinoRuntime, ov


def save_product(path, weights):
    inputs = ov.opset13.parameter([1, len(weights)], np.float32)
    model = ov.Model([ov.opset13.matmul(inputs, weights, False, False)], [inputs])
    ov.save_model(model, path, compress_to_fp16=False)


def test_a_compiled_network_is_kept_and_is_made_again_if_damaged_or_outdated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path, weights = tmp_path / "model.xml", np.diag(np.arange(64, dtype=np.float32))

    def product():
        run = OpenVinoRuntime(path, 1)
        gc.collect()
        return run(np.ones((1, 64), np.float32))[0]

    save_product(path, weights)
    assert product() == pytest.approx(range(64))
    (kept,) = tmp_path.glob("adpipe/compiled/*/*")
    whole, written = kept.read_bytes(), kept.stat().st_mtime_ns
    assert product() == pytest.approx(range(64))
    assert kept.stat().st_mtime_ns == written
    for damaged in (b"", whole[: len(whole) // 2]):
        kept.write_bytes(damaged)
        assert product() == pytest.approx(range(64))
        assert kept.stat().st_size > len(damaged)
    save_product(path, 2 * weights)
    assert product() == pytest.approx(range(0, 128, 2))
    assert len(list(tmp_path.glob("adpipe/compiled/*/*"))) == 1


def test_workers_may_compile_at_once_or_with_no_cache_to_write(tmp_path, monkeypatch):
    save_product(path := tmp_path / "model.xml", np.eye(64, dtype=np.float32))
    for cache in (tmp_path, path):  # nothing can be written under a file
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        with ThreadPoolExecutor(8) as pool:
            for run in pool.map(OpenVinoRuntime, [path] * 8, [1] * 8):
                assert run(np.ones((1, 64), np.float32)).sum() == 64
    assert len(list(tmp_path.glob("adpipe/compiled/*/*"))) == 1
