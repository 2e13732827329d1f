import json
import tomllib
from pathlib import Path

import jsonschema
import ray
import yaml

from tests.servers import REPOSITORY

CLUSTER = yaml.safe_load((REPOSITORY / "cluster.yaml").read_text())
JOB = yaml.safe_load((REPOSITORY / "deploy/kuberay.yaml").read_text())["spec"]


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
    assert JOB["rayClusterSpec"]["authOptions"] == {"mode": "token"}


def test_every_node_has_an_image_and_only_the_head_may_start_others():
    roles = yaml.safe_load((REPOSITORY / "deploy/roles.yaml").read_text())["Resources"]
    parts = {name: resource["Properties"] for name, resource in roles.items()}
    profiles = {
        p["InstanceProfileName"]: p["Roles"][0]["Ref"] for p in parts.values() if "Roles" in p
    }
    for name, node in CLUSTER["available_node_types"].items():
        assert "nvidia-driver" in node["node_config"]["ImageId"]
        role = profiles[node["node_config"]["IamInstanceProfile"]["Name"]]
        assert role == ("HeadRole" if name == "head" else "WorkerRole")
    assert "Policies" not in parts["WorkerRole"]
    rules = parts["HeadRole"]["Policies"][0]["PolicyDocument"]["Statement"]
    allowed = {action: rule for rule in rules for action in rule["Action"]}
    assert {"ec2:DescribeInstances", "ec2:RunInstances", "ssm:GetParameters"} < allowed.keys()
    assert allowed["iam:PassRole"]["Resource"] == {"Fn::GetAtt": ["WorkerRole", "Arn"]}
    own = {"ec2:ResourceTag/ray-cluster-name": CLUSTER["cluster_name"]}
    assert allowed["ec2:TerminateInstances"]["Condition"] == {"StringEquals": own}
    assert CLUSTER["provider"]["cache_stopped_nodes"] is False  # else it stops and starts them


def test_the_autoscaler_gets_boto3():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert "boto3" in project["optional-dependencies"]["aws"]
    assert "adpipe[aws]" in CLUSTER["setup_commands"][0]


def test_every_image_has_the_ray_that_is_tested():
    assert JOB["rayClusterSpec"]["rayVersion"] == ray.__version__
    assert f":{ray.__version__}-" in CLUSTER["docker"]["image"]
    gpu_image = CLUSTER["available_node_types"]["gpu"]["docker"]["worker_image"]
    assert gpu_image == CLUSTER["docker"]["image"] + "-gpu"
    assert gpu_image in (REPOSITORY / "deploy/Dockerfile").read_text()
