"""Inference on a GPU: raw bytes go to the card, which resizes and normalises them."""

from collections.abc import Sequence

import numpy as np
import torch


class TorchRuntime:
    """Half precision and channels-last on CUDA. The batch halves when the card is full."""

    def __init__(self, network: torch.nn.Module, device: str, batch_size: int = 256) -> None:
        self.batch_size = batch_size
        self._on_card = device == "cuda"
        self._device = device
        self._network = network.eval().to(device)
        if self._on_card:
            self._network.to(memory_format=torch.channels_last)

    def __call__(self, *inputs: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        # Results stay on the card until the end, so stacking a batch overlaps the one before.
        outputs: list[torch.Tensor] = []
        done = 0
        while done < len(inputs[0]):
            try:
                outputs.append(
                    self._run([items[done : done + self.batch_size] for items in inputs])
                )
                done += len(outputs[-1])
            except torch.OutOfMemoryError:
                if self.batch_size == 1:
                    raise
                self.batch_size //= 2
                torch.cuda.empty_cache()
        return torch.cat(outputs).float().cpu().numpy() if outputs else np.zeros(0, np.float32)

    @torch.inference_mode()
    def _run(self, batch: list[Sequence[np.ndarray] | np.ndarray]) -> torch.Tensor:
        tensors = [torch.from_numpy(np.stack(list(items))) for items in batch]
        if self._on_card:
            tensors = [tensor.pin_memory().to("cuda", non_blocking=True) for tensor in tensors]
        with torch.autocast(self._device, torch.float16, enabled=self._on_card):
            return self._network(*tensors)
