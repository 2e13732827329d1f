"""`ray job submit`, against a running cluster that asks for a token."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from adpipe.store.location import Location
from tests import catalogs, servers
from tests.faults.scenarios import is_encoder


def submit(cluster, *arguments, cwd):
    environment = os.environ | {
        "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{cluster.dashboard_port}"
    }
    command = [servers.BIN / "ray", "job", "submit", *arguments]
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_extract_job_needs_no_arguments(ray_cluster, run_json, catalog, tmp_path):
    shutil.copytree(servers.REPOSITORY / "jobs", ray_cluster.folder / "jobs")
    settings = ray_cluster.folder / "adpipe.toml"
    settings.write_text(f'catalog = "{catalog}"\nstore = "{tmp_path}/store"\nfeatures = ["mel"]\n')
    try:
        assert "3 done" in submit(ray_cluster, "jobs/extract.py", cwd=ray_cluster.folder)
    finally:
        settings.unlink()
    assert run_json("status", tmp_path / "store")["runs"][0]["runner"] == "ray"


def test_the_documented_submission(
    ray_cluster, run_adpipe, s3, s3_server, catalog, cheap_model, tmp_path
):
    """From a folder that the head has never seen, to nodes whose weights come from S3."""
    catalogs.upload(catalog.iterdir(), f"{s3}/videos")
    catalogs.upload(cheap_model.iterdir(), f"{s3}/model")
    assert run_adpipe("fetch", "--features", "mel", "--to", f"{s3}/weights").exit_code == 0
    for file in Location.of(f"{s3}/weights").files():
        if file.location.name == "filters.npy":
            (file.location.parent / "from-s3").write(b"")
    folder = tmp_path / "submission"
    shutil.copytree(servers.REPOSITORY / "jobs", folder / "jobs")
    settings = f'catalog = "{s3}/videos"\n[label]\nout = "{s3}/tables"\nmodel = "{s3}/model"\n'
    (folder / "adpipe.toml").write_text(settings + 'tasks = "scenes"')
    variables = {"ADPIPE_WEIGHTS": f"{s3}/weights", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    runtime = json.dumps({"env_vars": s3_server.environment | variables})
    flags = ["--working-dir", ".", "--runtime-env-json", runtime]
    submit(ray_cluster, *flags, "--", "python", "jobs/label.py", cwd=folder)
    assert [row["status"] for row in catalogs.videos(f"{s3}/tables").values()] == ["ok"] * 3
    assert list((tmp_path / "cache").rglob("from-s3"))


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="the node's GPU must be a fake")
def test_cuda_waits_for_a_gpu_and_stops_at_one_that_auto_passes_over(
    ray_cluster, catalog, tmp_path
):
    extract = ["extract", catalog, "--store", tmp_path / "store", "--features", "mel"]
    command = [sys.executable, "-m", "adpipe", *extract]

    def asked_for_a_gpu():
        status = subprocess.run([servers.BIN / "ray", "status"], capture_output=True, text=True)
        return "'GPU': 1" in status.stdout

    with ExitStack() as stack:
        run = subprocess.Popen([*command, "--device", "cuda"], stderr=subprocess.PIPE, text=True)
        stack.callback(run.kill)
        servers.wait_until(asked_for_a_gpu, "the autoscaler to see the demand")
        head = psutil.Process(ray_cluster.head.pid)
        assert not any(map(is_encoder, head.children(recursive=True)))
        stack.callback(servers.kill_tree, ray_cluster.add_node(cpus=1, gpus=1).pid)
        said = run.communicate(timeout=300)[1]
        assert "Waiting for a node with a GPU" in said and "infeasible" not in said
        assert "no GPU that torch can use: there is no NVIDIA" in said
        assert run.returncode == 2
        assert not list((tmp_path / "store").rglob("*.arrow"))

        auto = subprocess.run(command, capture_output=True, text=True)
        assert "3 done" in auto.stdout and "ray, on cpu" in auto.stdout, auto.stderr
        assert auto.stderr.count("Not using a GPU") == 1
