"""A further Ray node on loopback: `python -m tests.ray_node ADDRESS CPUS GPUS`.

`ray start` either refuses a second node or moves it to the machine's outward address.
"""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

from tests.servers import OBJECT_STORE_BYTES, free_port

if __name__ == "__main__":
    parameters = RayParams(
        gcs_address=sys.argv[1],
        num_cpus=int(sys.argv[2]),
        num_gpus=int(sys.argv[3]),
        node_ip_address="127.0.0.1",
        object_store_memory=OBJECT_STORE_BYTES,
        dashboard_agent_listen_port=free_port(),
        include_log_monitor=False,
    )
    node = Node(parameters, head=False)
    print("joined", flush=True)
    signal.pause()
