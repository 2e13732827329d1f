import pytest

from adpipe.store.location import Location


@pytest.fixture
def saved(tmp_path):
    """Writes a file below the test's folder, exactly as given."""

    def save(name, content="x"):
        location = Location.of(tmp_path / name)
        location.write(content if isinstance(content, bytes) else content.encode())
        return location

    return save
