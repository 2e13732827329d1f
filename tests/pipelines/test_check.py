"""`adpipe check`. Its networks are tiny ones here."""

import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from adpipe.pipelines import check, check_machine
from adpipe.store.location import Location
from tests import catalogs, servers
from tests.faults.delay import Delay

OWN = ["versions", "device", "weights", "memory", "disk"]


@pytest.fixture
def checked(run_json, monkeypatch):
    """Gives each line by its topic."""
    monkeypatch.setattr(check_machine, "usable_memory", lambda: 1 << 40)

    def run(*arguments, failing=(), features="mel"):
        lines = run_json("check", *arguments, "--features", features, status=int(bool(failing)))
        assert [line["topic"] for line in lines["checks"] if not line["ok"]] == list(failing)
        return {line["topic"]: f"{line['detail']}. {line['remedy']}" for line in lines["checks"]}

    return run


def test_a_sound_machine_passes_and_nothing_is_left(checked, catalog, tmp_path):
    lines = checked(catalog, "--out", tmp_path / "new/tables")
    assert list(lines) == ["tables", "store", "catalog", *OWN]
    assert lines["catalog"].startswith("3 videos")
    assert list(tmp_path.iterdir()) == [catalog]


def test_tables_remember_their_catalog(labelled, checked, tables):
    assert "clip-0.mp4 can be read" in checked("--out", tables)["catalog"]


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there must be no GPU")
def test_every_fault_gets_its_line_and_its_remedy(run_adpipe, tmp_path, monkeypatch):
    monkeypatch.setattr(check_machine, "usable_memory", lambda: 1 << 30)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    monkeypatch.setattr("importlib.metadata.requires", lambda name: ["numpy<1"])
    (tmp_path / "file").touch()
    flags = ["--store", tmp_path / "file/store", "--device", "cuda", "--features", "transcript"]
    result = run_adpipe("check", tmp_path / "absent", *flags, "--speech-model", tmp_path)
    assert result.exit_code == 1
    failed = dict(re.findall(r"^FAIL  this machine  (\w+) +(.*)", result.stdout, re.MULTILINE))
    assert list(failed) == ["store", "catalog", *OWN]
    assert "--device cpu" in failed["device"] and "TMPDIR" in failed["disk"]


@pytest.mark.parametrize(("sign", "failing"), [(1, []), (-1, ["device"]), (np.nan, ["device"])])
def test_a_device_must_give_the_cpus_answer(checked, sign, failing, monkeypatch):
    picture = np.random.default_rng(0).random((1, 4, 4, 3), np.float32)
    tiny = replace(check_machine.DINO, build=torch.nn.Flatten, samples=lambda: [(picture,)])
    monkeypatch.setattr(check_machine, "DINO", tiny)
    monkeypatch.setattr(check_machine, "weights", lambda *arguments: "")
    monkeypatch.setattr(
        check_machine, "load_network", lambda *_: lambda items: sign * np.reshape(items, (2, -1))
    )
    assert f"dino {sign:.3f}" in checked(features="dino", failing=failing)["device"]


def test_a_bucket_must_honour_conditions(checked, s3, catalog, monkeypatch):
    catalogs.upload(catalog.iterdir(), f"{s3}/videos")
    assert "can be read" in checked(f"{s3}/videos", "--store", f"{s3}/store")["catalog"]
    monkeypatch.setattr(Location, "create", lambda file, data: file.write(data) or True)
    assert "If-None-Match" in checked("--store", f"{s3}/store", failing=["store"])["store"]
    assert Location.of(f"{s3}/store").files() == []


def test_a_wrong_key_is_not_waited_out(checked, s3, s3_server, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with Delay(s3_server.port, 0) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        servers.forget_filesystems()
        assert "AWS_*" in checked("--store", f"{s3}/store", failing=["store"])["store"]
    assert 0 < proxy.requests.total() <= 4


def test_tables_cannot_be_a_file(checked, catalog):
    lines = checked("--out", catalog / "clip-0.mp4", failing=["tables", "store"])
    assert lines["tables"].endswith("is a file. Give a folder")


def test_a_node_must_match_the_driver_and_see_its_paths(tmp_path):
    with pytest.raises(check.Unfit, match="the driver's first"):
        check_machine.versions({"adpipe": "first"})
    with pytest.raises(check.Unfit, match="not the folder that the driver sees"):
        check._shared(Location.of(tmp_path / "witness"))


def test_on_a_cluster_each_kind_of_node_answers(ray_cluster, run_json, catalog, tmp_path):
    flags = ["--store", tmp_path / "store", "--features", "mel", "--wait-minutes", 0.1]
    found = run_json("check", catalog, *flags, "--device", "cuda", status=1)["checks"]
    lines = {(line["place"], line["topic"]): line["ok"] for line in found}
    assert lines.pop(("GPU node", "start")) is False
    on_node = [topic for place, topic in lines if place == "node (2 CPU)"]
    assert on_node == ["versions", "device", "memory", "disk", "store", "catalog"]
    assert all(lines.values())
