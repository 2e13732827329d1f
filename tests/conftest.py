import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from adpipe.cli import main
from adpipe.privacy import QUIET_ENVIRONMENT
from tests import catalogs, servers

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("quick")
os.environ.pop("RAY_ADDRESS", None)  # never the developer's own cluster
os.environ |= QUIET_ENVIRONMENT | {"AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data, ../shared/data, is not here")
    return folder


@pytest.fixture(scope="session")
def run_adpipe():
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def run_json(run_adpipe):
    def run(*arguments, status=0):
        result = run_adpipe(*arguments, "--json")
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def ray_head():
    with servers.RayCluster() as cluster:
        yield cluster


@pytest.fixture
def ray_cluster(ray_head, monkeypatch):
    """The shared cluster, which commands in this test will use."""
    for name, value in ray_head.client_environment.items():
        monkeypatch.setenv(name, value)
    return ray_head


@pytest.fixture(scope="session")
def s3_server():
    if not servers.find_minio():
        pytest.skip("MinIO is not installed; `make test` installs it")
    with servers.Minio() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A fresh bucket, as s3://name."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    servers.forget_filesystems()
    yield s3_server.new_bucket()
    servers.forget_filesystems()


@pytest.fixture(scope="session")
def cheap_model(tmp_path_factory):
    return catalogs.train_cheap_model(tmp_path_factory.mktemp("models") / "cheap")
