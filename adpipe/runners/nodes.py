"""A cluster's nodes, and work that must run on a given one. Call inside `connected()`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from adpipe.runners.machine import card_fault, pass_over_card

T = TypeVar("T")

_PROBE_S = 120.0
_ANSWER_S = 1800.0  # a new node may have weights to prepare
_PROBE_GPUS = 0.01  # Ray shows a card only to a task that asks for some of it


@dataclass(frozen=True)
class Node:
    id: str
    group: str  # the autoscaler's name for its kind, if it has one
    cpus: int
    gpus: int
    card: str

    @property
    def kind(self) -> str:
        cards = f", {self.gpus} {self.card or 'GPU'}" if self.gpus else ""
        return f"{self.group or 'node'} ({self.cpus} CPU{cards})"

    def start(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Returns Ray's reference to the result. The work sees one of the node's cards."""
        import ray

        gpus = _PROBE_GPUS if self.gpus else 0
        options = {"num_cpus": 0, "num_gpus": gpus, "max_retries": 0, **on_node(self.id)}
        return ray.remote(max_calls=1)(lambda: work(*arguments)).options(**options).remote()


def working_nodes() -> list[Node]:
    """Those that are up, and take tasks."""
    import ray

    nodes = [
        Node(
            node["NodeID"],
            node["Labels"].get("ray.io/node-group", ""),
            int(node["Resources"].get("CPU", 0)),
            int(node["Resources"].get("GPU", 0)),
            node["Labels"].get("ray.io/accelerator-type", ""),
        )
        for node in ray.nodes()
        if node["Alive"]
    ]
    return [node for node in nodes if node.cpus or node.gpus]


def usable_gpu_nodes() -> list[Node]:
    """For `--device auto`. Ray also counts Apple's GPUs, and cards that torch cannot use."""
    import ray

    probes = {node.start(card_fault): node for node in working_nodes() if node.gpus}
    answered, late = ray.wait(list(probes), num_returns=len(probes), timeout=_PROBE_S)
    usable = [probes[probe] for probe in late]  # other work fills their cards
    for probe in late:
        ray.cancel(probe)
    for probe in answered:
        try:
            fault = ray.get(probe)
        except ray.exceptions.RayError as error:
            fault = f"the process that tried it ended ({type(error).__name__})"
        if fault:
            pass_over_card(fault)
        else:
            usable.append(probes[probe])
    return usable


def awaited(resource: str, wait_s: float, note: Callable[[str], None]) -> bool:
    """Asks for a CPU or a GPU, unless some node has one. False if none comes in time."""
    import ray

    if ray.cluster_resources().get(resource):
        return True
    note(f"Waiting for a node with a {resource}.")
    demand = {"num_cpus": 0, f"num_{resource.lower()}s": 1}
    task = ray.remote(lambda: None).options(**demand).remote()
    if not (ended := ray.wait([task], timeout=wait_s)[0]):
        ray.cancel(task)
    return bool(ended)


def on_each_kind(
    work: Callable[[Node], T], needed: Sequence[str], wait_s: float, note: Callable[[str], None]
) -> Iterator[tuple[str, T | str]]:
    """Each kind of node, with its result or why it gave none.

    First it asks for any of the `needed` resources that no node has. It asks for one at a time, or
    the autoscaler would start a single node that has them all.
    """
    import ray

    started: dict[str, Any] = {}
    for resource in needed:
        if not awaited(resource, wait_s, note):
            yield f"{resource} node", f"none joined in {wait_s / 60:g} minutes"
        for node in working_nodes():
            started[node.kind] = started.get(node.kind) or node.start(work, node)
    for kind, result in started.items():
        try:
            yield kind, ray.get(result, timeout=_ANSWER_S)
        except ray.exceptions.RayError as error:
            yield kind, str(error).strip().splitlines()[-1]


def beside_driver(actor: type) -> Any:
    """Starts an actor that outlives every worker's node."""
    import ray

    here = on_node(ray.get_runtime_context().get_node_id())
    return ray.remote(actor).options(num_cpus=0, **here).remote()


def on_node(node_id: str, if_alive: bool = False) -> dict[str, Any]:
    """Ray's options for that. With `if_alive`, any other serves once it is lost."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=if_alive)}
