"""Pictures a second through each encoder, with no Ray, decoder or download.

    python -m benchmarks.encoder_speed [--pictures N]

Weights are random, which is fine for timing. It uses CUDA where there is one: eager fp32 with
preprocessing on the CPU, against adpipe's runtime at several batch sizes, compiled and not.
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import timm
import torch

from adpipe.encoders.imagenet import INCEPTION, RESNET50
from adpipe.encoders.pictures import Preprocess
from adpipe.encoders.siglip import SIGLIP
from adpipe.runners.machine import usable_cores
from adpipe.runtimes.network import Network
from adpipe.runtimes.on_cpu import OpenVinoRuntime
from adpipe.runtimes.on_cuda import TorchRuntime
from adpipe.runtimes.quantize import save_int8
from benchmarks.measure import hardware, print_table, timed

ARCHITECTURES = [
    (RESNET50, "resnet50", 224),
    (INCEPTION, "inception_v3", 299),
    (SIGLIP, "vit_base_patch16_siglip_224", 224),
]
Run = Callable[[np.ndarray], np.ndarray]


def eager(model: torch.nn.Sequential, device: str) -> Run:
    preprocess, body = model[0].cpu(), model[1].to(device)

    @torch.inference_mode()
    def run(pictures: np.ndarray) -> np.ndarray:
        batches = torch.from_numpy(pictures).split(64 if device == "cuda" else 8)
        return torch.cat([body(preprocess(b).to(device)).cpu() for b in batches]).numpy()

    return run


def contenders(network: Network, model: torch.nn.Sequential, folder: Path):
    if torch.cuda.is_available():
        yield "eager fp32", eager(model, "cuda")
        for size in (64, 256, 512):
            yield f"fp16, batch {size}", TorchRuntime(model, "cuda", size)
        yield "fp16, batch 256, compiled", TorchRuntime(torch.compile(model), "cuda", 256)
    else:
        yield "eager fp32", eager(model, "cpu")
        few = network.samples()[:8]
        save_int8(replace(network, build=lambda: model, samples=lambda: few), folder / "model.xml")
        yield "int8", OpenVinoRuntime(folder / "model.xml", usable_cores(), network.dynamic)


def main(count: int) -> None:
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else hardware(), "\n")
    rows = []
    for network, architecture, side in ARCHITECTURES:
        body = timm.create_model(architecture, num_classes=0)
        model = torch.nn.Sequential(Preprocess(side, (0.5,) * 3, (0.5,) * 3), body).eval()
        width, height = network.definition["picture"]
        pictures = np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)
        rates = []
        with tempfile.TemporaryDirectory() as folder:
            for name, run in contenders(network, model, Path(folder)):
                run(pictures[: max(8, count // 4)])
                rates.append(count / timed(run, pictures)[0])
                rows.append([network.name, name, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.1f}"])
    print_table(["Encoder", "Runtime", "Pictures a second", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=4096 if torch.cuda.is_available() else 48)
    main(parser.parse_args().pictures)
