import json
import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from adpipe.cli import main
from adpipe.encoders import get_feature
from adpipe.media.captions import words_from_cues
from adpipe.privacy import QUIET_ENVIRONMENT
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.location import Location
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


@pytest.fixture
def saved(tmp_path):
    """Writes a file below the test's folder, exactly as given."""

    def save(name, content="x"):
        location = Location.of(tmp_path / name)
        location.write(content if isinstance(content, bytes) else content.encode())
        return location

    return save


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


@pytest.fixture(scope="session")
def encode_text():
    return get_feature("text", Settings()).load(Device())


@pytest.fixture(scope="session")
def spoken(encode_text):
    """Says passages one after another. Gives the features, and each passage's start and end."""

    def speak(passages, language="en", from_s=0.0):
        times_s = from_s + np.cumsum([0, *map(len, passages)]) / 16
        cues = zip(times_s, times_s[1:], passages, strict=False)
        words = words_from_cues(cues, language, "captions")
        notes = {"language": language, "source": "captions"}
        transcript = FeatureRows(words.start_s, words.end_s, text=words.words, notes=notes)
        [text] = encode_text([transcript])
        return {"transcript": transcript, "text": text}, times_s

    return speak
