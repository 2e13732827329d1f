import pytest

from tests.catalogs import make_clips


@pytest.fixture
def catalog(tmp_path):
    make_clips(tmp_path / "videos", 3)
    return tmp_path / "videos"


@pytest.fixture
def tables(tmp_path):
    return tmp_path / "tables"


@pytest.fixture
def labelled(run_json, catalog, tables, cheap_model):
    """Labels three clips once. The result runs `label` again on the same tables."""
    run_json("label", catalog, "--out", tables, "--tasks", "scenes", "--model", cheap_model)
    return lambda *flags, status=0: run_json(
        "label", catalog, "--out", tables, *flags, status=status
    )
