"""Pretrained weights, and what runs them fast: int8 on a CPU, half precision on CUDA."""

from pathlib import Path

from adpipe.runtimes.network import Device, Network, Runtime
from adpipe.runtimes.weights import loading, prepared_for_processor
from adpipe.store.formats import digest

_REVISION = 2  # of the way that networks are made int8


def prepare_network(network: Network, device: Device) -> None:
    if device.kind == "cuda":
        with loading(network.name):
            network.build()  # on the CPU, so this needs no card
    else:
        _int8_folder(network)


def load_network(network: Network, device: Device) -> Runtime:
    if device.kind == "cuda":
        from adpipe.runtimes.on_cuda import TorchRuntime

        return TorchRuntime(network.build(), "cuda")
    from adpipe.runtimes.on_cpu import OpenVinoRuntime

    model = _int8_folder(network) / "model.xml"
    return OpenVinoRuntime(model, device.threads, network.dynamic)


def _int8_folder(network: Network) -> Path:
    def build(folder: Path) -> None:
        from adpipe.runtimes.quantize import save_int8

        save_int8(network, folder / "model.xml")

    recipe = digest(network.definition, network.keep_float, _REVISION)
    return prepared_for_processor(f"int8--{network.name}-{recipe[:12]}", build)
