"""Real servers for tests and benchmarks, each on loopback, and each stopped by its own id."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import s3fs

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.prefix) / "tools"
TOKEN = secrets.token_hex(32)
OBJECT_STORE_BYTES = 600_000_000
# Workers must get these from the driver.
_NOT_INHERITED = ("AWS_ACCESS", "AWS_SECRET", "AWS_ENDPOINT")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, what, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def find_minio():
    return shutil.which("minio", path=f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}")


def forget_filesystems():
    """s3fs keeps its client, with the endpoint that it was made for."""
    s3fs.S3FileSystem.clear_instance_cache()


class Server(ExitStack):
    def __init__(self):
        super().__init__()
        # Ray's sockets live here, and their paths may have about a hundred characters.
        self.folder = Path(tempfile.mkdtemp(prefix="adpipe-test-", dir="/tmp"))
        self.callback(shutil.rmtree, self.folder, ignore_errors=True)

    def start(self, command, environment):
        log = self.enter_context(tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log"))  # noqa: SIM115
        process = subprocess.Popen(
            command, env=environment, cwd=self.folder, stdout=log, stderr=subprocess.STDOUT
        )
        process.log = Path(log.name)
        self.callback(process.wait)
        self.callback(lambda: process.poll() is None and kill_tree(process.pid))
        return process


class Minio(Server):
    def __init__(self):
        super().__init__()
        self.port = free_port()
        self.environment = {
            "AWS_ACCESS_KEY_ID": "adpipe-test",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        user, password, endpoint, _ = self.environment.values()
        settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
        settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(self.folder)}
        address = ["--address", f"127.0.0.1:{self.port}"]
        self.start([find_minio(), "server", "--quiet", *address, "data"], os.environ | settings)
        wait_until(lambda: is_listening(self.port), "MinIO")
        self.fs = s3fs.S3FileSystem(
            key=user, secret=password, endpoint_url=endpoint, use_listings_cache=False
        )

    def new_bucket(self):
        name = f"test-{secrets.token_hex(4)}"

        def created():
            with suppress(OSError):  # it listens a moment before it is ready
                self.fs.mkdir(name)
                return True

        wait_until(created, "a bucket")
        return f"s3://{name}"


class RayCluster(Server):
    """A head with the job server, which asks for a token, and any number of further nodes.

    With `node_types`, as name -> (resources, most nodes), Ray's autoscaler starts and ends them.
    """

    def __init__(self, cpus=2, node_types=None):
        super().__init__()
        port, self.dashboard_port = free_port(), free_port()
        self.address = f"127.0.0.1:{port}"
        self.client_environment = {
            "RAY_ADDRESS": self.address,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": TOKEN,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        # Without this file Ray's head asks the cloud metadata service which cloud it is on.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self._environment = inherited | self.client_environment
        self._environment |= {
            "HOME": str(self.folder),
            "XDG_CACHE_HOME": cache,
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(REPOSITORY),
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        }
        del self._environment["RAY_ADDRESS"]
        command = [BIN / "ray", "start", "--head", "--block", "--disable-usage-stats"]
        command += [f"--port={port}", f"--temp-dir={self.folder}", f"--num-cpus={cpus}"]
        command += ["--node-ip-address=127.0.0.1", f"--object-store-memory={OBJECT_STORE_BYTES}"]
        command += ["--dashboard-host=127.0.0.1", f"--dashboard-port={self.dashboard_port}"]
        command += [f"--ray-client-server-port={free_port()}"]
        command += [f"--dashboard-agent-listen-port={free_port()}"]
        command += ["--min-worker-port=0", "--max-worker-port=0"]
        if node_types:
            command += [f"--autoscaling-config={self._autoscaling(node_types)}"]
        self.head = self._start_node(command, ready_sign="--block")

    def add_node(self, cpus=1, gpus=0):
        """Returns its process: `kill_tree` on that loses the node."""
        command = [sys.executable, "-m", "tests.ray_node", self.address, str(cpus), str(gpus)]
        return self._start_node(command, ready_sign="joined")

    def _autoscaling(self, node_types):
        """As `ray.cluster_utils.AutoscalingCluster`, which ends every Ray on the machine."""
        from ray.autoscaler._private.fake_multi_node import node_provider as fake

        self._environment |= {
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",  # as `ray up` and KubeRay do
            "RAY_CLOUD_INSTANCE_ID": fake.FAKE_HEAD_NODE_ID,
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        }
        # The type `fake_multinode` reads a file that Ray's wheel lacks.
        provider = {"type": "external", "module": f"{fake.__name__}.FakeMultiNodeProvider"}
        provider |= {"gcs_address": self.address, "use_node_id_as_ip": True}
        provider |= dict.fromkeys(
            ["disable_node_updaters", "disable_launch_config_check", "launch_multiple"], True
        )
        types = {fake.FAKE_HEAD_NODE_TYPE: {"resources": {"CPU": 0}, "max_workers": 0}}
        for name, (resources, most) in node_types.items():
            resources = resources | {"object_store_memory": OBJECT_STORE_BYTES}
            types[name] = {"resources": resources, "min_workers": 0, "max_workers": most}
        config = {
            "cluster_name": "test",
            "provider": provider,
            "max_workers": sum(one["max_workers"] for one in types.values()),
            "idle_timeout_minutes": 0.5,
            "available_node_types": {n: one | {"node_config": {}} for n, one in types.items()},
            "head_node_type": fake.FAKE_HEAD_NODE_TYPE,
            "file_mounts": {},
            "cluster_synced_files": [],
            **{f"{kind}setup_commands": [] for kind in ("", "head_", "worker_")},
            **{f"{kind}_start_ray_commands": [] for kind in ("head", "worker")},
        }
        (file := self.folder / "autoscaling.json").write_text(json.dumps(config))
        return file

    def _start_node(self, command, ready_sign):
        process = self.start(command, self._environment)

        def ready():
            assert process.poll() is None, process.log.read_text()
            return ready_sign in process.log.read_text()

        wait_until(ready, "a Ray node")
        return process
