"""What `adpipe check` asks of one machine: its versions, device, weights, memory and disk."""

import platform
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata

import numpy as np
from packaging.requirements import Requirement
from rich.filesize import decimal

from adpipe.encoders import with_upstreams
from adpipe.encoders.dino import DINO
from adpipe.encoders.imagenet import INCEPTION, RESNET50
from adpipe.encoders.siglip import SIGLIP
from adpipe.errors import AdpipeError
from adpipe.releases import __version__
from adpipe.runners.machine import cards, usable_memory
from adpipe.runtimes import load_network
from adpipe.runtimes.network import Device, Network
from adpipe.runtimes.weights import loading
from adpipe.settings import Settings
from adpipe.store.overlap import AHEAD_BYTES

_SHOWN = "ray", "torch", "openvino", "transformers", "av", "pyarrow", "numpy"
_LEAST_COSINE = {"cpu": 0.98, "cuda": 0.99}  # int8 and half precision, on generated pictures
_ENCODER_BYTES, _DECODER_BYTES, _DRIVER_BYTES = 2_500_000_000, 500_000_000, 2_000_000_000
_SPARE_DISK_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Finding:
    place: str
    topic: str
    ok: bool
    detail: str
    remedy: str = ""


class Unfit(AdpipeError):
    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(fault)
        self.remedy = remedy


def finding(place: str, topic: str, look: Callable[[], str], remedy: str = "") -> Finding:
    """`remedy` is for an error that brings none."""
    try:
        return Finding(place, topic, True, look())
    except (AdpipeError, OSError) as error:
        return Finding(place, topic, False, str(error), getattr(error, "remedy", remedy))


def installed() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"adpipe": __version__, "Python": python} | {name: _version(name) for name in _SHOWN}


def versions(drivers: dict[str, str]) -> str:
    own, faults = installed(), []
    with suppress(metadata.PackageNotFoundError):  # it may run from a job's folder
        for wanted in map(Requirement, metadata.requires("adpipe") or ()):
            found = _version(wanted.name)
            if not wanted.marker and (found == "absent" or found not in wanted.specifier):
                faults.append(f"{wanted.name} is {found}, and adpipe needs {wanted}")
    faults += [f"{n} is {own[n]}, and the driver's {v}" for n, v in drivers.items() if own[n] != v]
    if faults:
        raise Unfit("; ".join(faults), "Install one adpipe everywhere, with its constraints.txt")
    return ", ".join(f"{name} {version}" for name, version in own.items())


def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package).partition("+")[0]  # a CPU's torch serves a CPU's node
    return "absent"


def weights(names: Sequence[str], settings: Settings, device: Device) -> str:
    features = with_upstreams(names, settings)
    for feature in features:
        with loading(feature.name):
            feature.prepare(device)
            feature.load(device)
            if feature.name == "transcript":  # which loads at the first speech
                from adpipe.encoders.speech.recognizer import Checkpoint, whisper_on

                whisper_on(device, Checkpoint(settings.speech_model))
    return f"loaded {', '.join(feature.name for feature in features)}"


def answers(names: Sequence[str], device: Device) -> str:
    networks = [network for network in (SIGLIP, DINO, RESNET50, INCEPTION) if network.name in names]
    cosines = {network.name: _cosine(network, device) for network in networks}
    where = cards() if device.kind == "cuda" else "the CPU"
    shown = ", ".join(f"{name} {cosine:.3f}" for name, cosine in cosines.items())
    detail = f"{where}; cosine to the CPU's fp32: {shown}" if cosines else where
    if not all(cosine >= _LEAST_COSINE[device.kind] for cosine in cosines.values()):
        raise Unfit(detail, "Its features would be wrong: use another --device, or another machine")
    return detail


def _cosine(network: Network, device: Device) -> float:
    """The mean over one batch."""
    from adpipe.runtimes.on_cuda import TorchRuntime

    with loading(network.name):
        pictures = [picture[0] for (picture,) in network.samples()[:2]]
        pictures += [picture[::-1].copy() for picture in pictures]
        ours = load_network(network, device)(pictures)
        exact = TorchRuntime(network.build(), "cpu")(pictures)
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(exact, axis=1)
    return float(np.mean((ours * exact).sum(axis=1) / lengths))


def memory(encoders: int, cores: int) -> str:
    needed = max(_DRIVER_BYTES, encoders * _ENCODER_BYTES + cores * _DECODER_BYTES)
    work = f"encoders ({encoders}) and decoders ({cores}) need" if cores else "the driver needs"
    detail = f"{decimal(usable_memory())}; {work} {decimal(needed)}"
    if usable_memory() < needed:
        raise Unfit(detail, "Give it more memory, or fewer cores")
    return detail


def disk(downloads: Sequence[int]) -> str:
    """`downloads` are the sizes of the videos that it may hold at once."""
    folder, needed = tempfile.gettempdir(), sum(downloads) + _SPARE_DISK_BYTES
    needed += 2 * AHEAD_BYTES * len(downloads)  # the smaller ones that are fetched ahead
    free = shutil.disk_usage(folder).free
    detail = f"{decimal(free)} free in {folder}; it needs {decimal(needed)}"
    if free < needed:
        raise Unfit(detail, "Free some, or point TMPDIR at a larger disk")
    return detail
