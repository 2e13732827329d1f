import pytest

from adpipe.errors import AdpipeError
from adpipe.runtimes import weights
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
