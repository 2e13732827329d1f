import os
import subprocess
import sys

import pytest

from adpipe.store.location import Location
from tests import servers
from tests.faults.scenarios import SCENARIOS, Stage, Trial

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these read Linux's /proc")


@pytest.fixture(scope="module")
def stage(s3_server, ray_head, cheap_model, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in s3_server.environment.items():
            patch.setenv(name, value)
        servers.forget_filesystems()
        bucket, folder = Location.of(s3_server.new_bucket()), tmp_path_factory.mktemp("faults")
        yield Stage(s3_server, ray_head, bucket, folder, outage_s=3).set_up(cheap_model)
    servers.forget_filesystems()


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_rows_are_those_of_an_undisturbed_run(stage, name):
    if name == "disk full" and (os.geteuid() or subprocess.call(["unshare", "--mount", "true"])):
        pytest.skip("mounting a small disk needs root")
    with Trial(stage, name, seed=1) as trial:
        SCENARIOS[name](trial)
        assert trial.lost_and_extra() == (0, 0)
