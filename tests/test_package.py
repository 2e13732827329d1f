import json
import os
import subprocess
import sys

import pytest

from tests.servers import REPOSITORY
from tests.videos import make_video


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="not a git checkout")
def test_a_wheel_built_from_a_git_url_labels_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    alone = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *alone, "-w", tmp_path, f"git+file://{REPOSITORY}"], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *alone, "--target", tmp_path / "site", wheel], check=True)
    tracked = subprocess.check_output(
        ["git", "ls-tree", "-r", "--name-only", "HEAD", "adpipe"], cwd=REPOSITORY, text=True
    )
    assert [name for name in tracked.split() if not (tmp_path / "site" / name).exists()] == []

    make_video(tmp_path / "ad.mp4", audio=False)
    code = "import adpipe, json; found = adpipe.label('ad.mp4'); "
    code += "print(json.dumps([adpipe.__file__, found.segments[-1].end_s, found.sponsor_status]))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert json.loads(output) == [str(tmp_path / "site/adpipe/__init__.py"), 3.0, "checked"]


def test_help_imports_nothing_heavy():
    code = "import sys; from adpipe.cli import main; main(['--help'], standalone_mode=False); "
    code += "assert not {'numpy', 'pyarrow', 'torch', 'ray', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_default_labelling_on_a_cpu_imports_no_torch(shared_data, tmp_path):
    code = f"import adpipe, sys; ad = {str(shared_data / 'ads/videos/tv-03.mp4')!r}; "
    code += "found = adpipe.label(ad, device='cpu'); "
    code += "print(len(found.transcripts) > 0, 'torch' in sys.modules)"
    outputs = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(2))
    assert [b"True", b"False"] in map(bytes.split, outputs)  # the first may prepare weights


def test_shell_completion():
    words = {
        "_ADPIPE_COMPLETE": "bash_complete",
        "COMP_WORDS": "adpipe label --pr",
        "COMP_CWORD": "2",
    }
    output = subprocess.check_output([sys.executable, "-m", "adpipe"], env=os.environ | words)
    assert output.split() == [b"plain,--prune"]
