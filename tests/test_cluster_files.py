import json
from pathlib import Path

import jsonschema
import ray
import yaml

from tests.servers import REPOSITORY

CLUSTER = yaml.safe_load((REPOSITORY / "cluster.yaml").read_text())


def test_cluster_yaml_follows_rays_schema():
    schema = Path(ray.__file__).parent / "autoscaler/ray-schema.json"
    jsonschema.validate(CLUSTER, json.loads(schema.read_text()))


def test_workers_are_spot_instances_that_scale_to_zero():
    workers = [node for name, node in CLUSTER["available_node_types"].items() if name != "head"]
    assert [bool(node["resources"].get("GPU")) for node in workers] == [False, True]
    for node in workers:
        assert node["min_workers"] == 0
        assert node["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}


def test_the_dashboard_is_not_exposed():
    assert "--dashboard-host=127.0.0.1" in CLUSTER["head_start_ray_commands"][-1]
    assert "--env RAY_AUTH_MODE=token" in CLUSTER["docker"]["run_options"]


def test_every_image_has_the_ray_that_is_tested():
    job = yaml.safe_load((REPOSITORY / "deploy/kuberay.yaml").read_text())
    assert job["spec"]["rayClusterSpec"]["rayVersion"] == ray.__version__
    assert f":{ray.__version__}-" in CLUSTER["docker"]["image"]
    gpu_image = CLUSTER["available_node_types"]["gpu"]["docker"]["worker_image"]
    assert gpu_image == CLUSTER["docker"]["image"] + "-gpu"
    assert gpu_image in (REPOSITORY / "deploy/Dockerfile").read_text()
