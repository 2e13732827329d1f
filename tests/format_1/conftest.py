import shutil
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path("/tmp/adpipe-format-1")  # where it was made: tables and indexes hold absolute paths


@pytest.fixture
def stored():
    """What release 0.1.0 wrote: videos/, tables/ with their store, models/ and their answers/."""
    with FileLock(f"{ROOT}.lock"):
        shutil.rmtree(ROOT, ignore_errors=True)
        with tarfile.open(Path(__file__).with_name("stored.tar.xz")) as archive:
            archive.extractall(ROOT, filter="data")
        yield ROOT
        shutil.rmtree(ROOT)
