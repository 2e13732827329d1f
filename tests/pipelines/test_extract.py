import shutil

import numpy as np
import pytest

import adpipe
from adpipe.stages import decode
from tests.videos import make_video

CHEAP = ("--features", "image,mel,frames")


def test_features_are_stored_once_and_read_back(run_json, catalog, tmp_path):
    store, clip = tmp_path / "store", catalog / "clip-0.mp4"
    names = "resnet50,inception,siglip,image,mel,frames"
    assert run_json("extract", clip, "--store", store, "--features", names)["done"] == 1
    shapes = {name: adpipe.features(store, clip, name).values.shape for name in names.split(",")}
    assert shapes == {
        **dict.fromkeys(("resnet50", "inception"), (3, 2048)),
        "siglip": (3, 768),
        "image": (3, 224, 224, 3),
        "mel": (3, 64, 64),
        "frames": (4, 144, 256, 3),
    }
    assert adpipe.features(store, clip, "mel").start_s.tolist() == [0, 1, 2.5]
    again = run_json("extract", clip, "--store", store, "--features", names)
    assert (again["done"], again["skipped"], again["runner"]) == (0, 1, None)
    with pytest.raises(adpipe.AdpipeError, match=r"holds no mel of .*clip-1"):
        adpipe.features(store, catalog / "clip-1.mp4", "mel")


def test_copies_and_renamed_files_are_decoded_once(run_json, catalog, tmp_path):
    extract = ("extract", catalog, "--store", tmp_path / "store", *CHEAP)
    shutil.copy(catalog / "clip-0.mp4", catalog / "copy.mp4")
    first = run_json(*extract)
    (catalog / "clip-1.mp4").rename(catalog / "renamed.mp4")
    second = run_json(*extract)
    assert (first["done"], first["decoded"], second["done"], second["decoded"]) == (4, 3, 1, 0)


def test_a_further_feature_leaves_the_others_untouched(run_json, catalog, tmp_path):
    store = tmp_path / "store"
    run_json("extract", catalog, "--store", store, "--features", "image")
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*.arrow")}
    assert run_json("extract", catalog, "--store", store, "--features", "image,mel")["done"] == 3
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert run_json("status", store)["features"]["mel"] == 3


def test_a_file_that_changes_while_it_is_read_waits(run_json, catalog, tmp_path, monkeypatch):
    real = decode.DecoderPool.decode

    def touch_and_decode(pool, descriptor, request):
        (catalog / "clip-0.mp4").touch()
        return real(pool, descriptor, request)

    extract = ("extract", catalog, "--store", tmp_path / "store", *CHEAP)
    with monkeypatch.context() as patch:
        patch.setattr(decode.DecoderPool, "decode", touch_and_decode)
        assert run_json(*extract, "--include", "clip-0*")["left"] == 1
    assert run_json(*extract)["decoded"] == 3


def test_ray_and_the_local_runner_store_the_same(run_json, ray_cluster, catalog, tmp_path):
    long = make_video(catalog / "long.mp4", [1.0] * 100, (32, 32), fps=8)
    for runner in ("ray", "local"):
        record = run_json(
            "extract", catalog, "--store", tmp_path / runner, *CHEAP, "--runner", runner
        )
        assert (record["done"], record["runner"]) == (4, runner)
    for name in ("image", "mel", "frames"):
        on_ray, local = (adpipe.features(tmp_path / r, long, name) for r in ("ray", "local"))
        assert len(on_ray) == 100
        assert np.array_equal(on_ray.values, local.values)


@pytest.mark.parametrize(
    ("catalog_name", "features", "message"),
    [
        ("nowhere", "mel", "no such file"),
        ("empty", "mel", "no videos"),
        ("videos", "mell", "unknown feature 'mell'"),
    ],
)
def test_wrong_arguments(run_adpipe, catalog, tmp_path, catalog_name, features, message):
    (tmp_path / "empty").mkdir()
    store = tmp_path / "store"
    result = run_adpipe(
        "extract", tmp_path / catalog_name, "--store", store, "--features", features
    )
    assert (result.exit_code, message in result.stderr, store.exists()) == (2, True, False)


def test_a_network_that_cannot_load_stops_the_run_and_fails_no_video(
    run_adpipe, run_json, catalog, tmp_path, monkeypatch
):
    def refuse(network, device):
        raise RuntimeError("Exception from core.cpp:\nunsupported instruction set")

    monkeypatch.setattr("adpipe.encoders.shots.load_network", refuse)
    monkeypatch.setattr("adpipe.stages.loading._slots", {})
    result = run_adpipe("extract", catalog, "--store", tmp_path / "store", "--features", "dino")
    assert result.exit_code == 1
    assert "cannot load dino: RuntimeError: Exception from core.cpp: unsupported" in result.stderr
    assert run_json("status", tmp_path / "store")["runs"][0]["failed"] == 0
