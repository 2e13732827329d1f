"""`ray job submit`, against a running cluster that asks for a token."""

import json
import os
import shutil
import subprocess
import sys

import psutil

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


def test_device_cuda_waits_for_a_node_with_a_gpu(ray_cluster, catalog, tmp_path):
    command = [sys.executable, "-m", "adpipe", "extract", catalog, "--store", tmp_path / "store"]
    command += ["--features", "mel", "--device", "cuda", "--json"]

    def asked_for_a_gpu():
        status = subprocess.run([servers.BIN / "ray", "status"], capture_output=True, text=True)
        return "'GPU': 1" in status.stdout

    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        try:
            servers.wait_until(asked_for_a_gpu, "the autoscaler to see the demand")
            assert not list((tmp_path / "store").rglob("*.arrow"))
            head = psutil.Process(ray_cluster.head.pid)
            assert not any(map(is_encoder, head.children(recursive=True)))
            node = ray_cluster.add_node(cpus=1, gpus=1)
            output = run.communicate(timeout=300)[0]
            servers.kill_tree(node.pid)
        finally:
            run.kill()
    assert json.loads(output)["done"] == 3
