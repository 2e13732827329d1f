import shutil
from unittest.mock import Mock

import pytest
import torch

from adpipe.encoders import dino, imagenet, ocr, siglip, text
from adpipe.errors import AdpipeError
from adpipe.runtimes import weights
from adpipe.settings import Settings
from adpipe.store.location import Location


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(weights, "used_folders", {})


def build(folder):
    (folder / "deep").mkdir()
    (folder / "deep/model.bin").write_text("weights")


def broken(folder):
    (folder / "half").write_text("")
    raise ConnectionError


def test_weights_are_prepared_once_and_never_by_half():
    with pytest.raises(AdpipeError, match="could not be prepared"):
        weights.prepared("net", broken)
    weights.prepared("net", build)
    assert [path.name for path in weights.prepared("net", broken).iterdir()] == ["deep"]


def test_another_machine_takes_them_from_a_mirror(s3, tmp_path, monkeypatch):
    weights.prepared("net", build)
    weights.copy_to_mirror(Location.of(s3) / "weights")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    monkeypatch.setenv(weights.MIRROR_VARIABLE, f"{s3}/weights")
    assert (weights.prepared("net", broken) / "deep/model.bin").read_text() == "weights"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the hub, and lists what is asked of it."""
    asked = []

    def download(name, revision, allow_patterns):
        asked.append((name, revision))
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        (tmp_path / "snapshot/config.json").write_text("{}")
        return tmp_path / "snapshot"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return asked


def test_the_default_weights_are_pinned_and_their_keys_hold_only_the_name(hub):
    names = [Settings.speech_model, Settings.text_model, text.MODEL, *ocr.HUB_MODELS]
    networks = siglip.SIGLIP, dino.DINO, imagenet.RESNET50, imagenet.INCEPTION
    for name in [*names, *(network.definition["weights"] for network in networks)]:
        weights.pretrained(name)
        assert (hub[-1][0], len(hub[-1][1]), weights.identity(name)) == (name, 40, name)
    weights.pretrained("own/model@abc")
    assert hub[-1] == ("own/model", "abc")


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_mirror_made_without_a_gpu_serves_one(hub, device, run_adpipe, tmp_path, monkeypatch):
    def build(folder):
        return torch.nn.Identity()

    def save_int8(network, path):
        path.write_text("")

    monkeypatch.setattr("transformers.Dinov2Model.from_pretrained", build)
    monkeypatch.setattr("adpipe.runtimes.quantize.save_int8", save_int8)
    monkeypatch.setattr("adpipe.runtimes.on_cpu.OpenVinoRuntime", Mock())
    fetch, mirror = ["fetch", "--features", "dino", "--device"], tmp_path / "mirror"
    assert run_adpipe(*fetch, "cpu").exit_code == 0  # so that int8 needs the hub's weights no more
    weights.used_folders.clear()
    assert run_adpipe(*fetch, device, "--to", mirror).exit_code == 0
    assert bool(list(mirror.glob("int8--*"))) == (device == "auto")

    shutil.rmtree(tmp_path / "cache")
    hub.clear()
    monkeypatch.setenv(weights.MIRROR_VARIABLE, str(mirror))
    assert (run_adpipe(*fetch, "cuda").exit_code, hub) == (0, [])


def test_another_commit_or_another_processor_has_its_own_folder(hub, tmp_path, monkeypatch):
    folders = {weights.pretrained(dino.WEIGHTS), weights.pretrained(f"{dino.WEIGHTS}@abc")}
    monkeypatch.setattr(weights, "_processor", weights._processor.__wrapped__)
    for flags in ("avx2", "avx2 avx512_vnni", "avx512_vnni hypervisor avx2"):
        monkeypatch.setattr("pathlib.Path.read_text", lambda file, flags=flags: f"flags : {flags}")
        monkeypatch.setattr(weights, "version", lambda package: "1")
        folders.add(weights.prepared_for_processor("net", build))
    assert len(folders) == 4
