"""Fetches what the tests need, so that they run without a network: weights, and an S3 server."""

import shutil
import subprocess
import sys

from adpipe.runtimes.weights import pretrained
from tests.servers import TOOLS, find_minio


def install_minio():
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        print("The S3 tests will skip: put `minio`, `micromamba` or `conda` on PATH to run them.")
        return
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run([installer, "create", "-qy", "-p", TOOLS, *channel, "minio-server"], check=True)


if __name__ == "__main__":
    if not find_minio():
        install_minio()
    subprocess.run([sys.executable, "-m", "adpipe", "fetch"], check=True)
    for model in ("timm/resnet18.tv_in1k", "timm/resnet50.tv_in1k"):
        pretrained(model)
