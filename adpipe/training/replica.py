"""A network with its optimizer, on one of the workers that train it together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from adpipe.models.model import Weights, prefixed, unprefixed, weights_of, with_weights
from adpipe.training.batching import Batch, BatchMaker, Order, Prefetched, Stream
from adpipe.training.objective import Objective

# Lower than torch's own: a step that overflows is skipped, and a small set has few to spare.
FIRST_LOSS_SCALE = 1024.0


@dataclass(frozen=True)
class Worker:
    """This process's place in a fit. The defaults train alone; a runner supplies the rest."""

    device: str = "cpu"
    rank: int = 0
    count: int = 1
    parallel: Callable[[torch.nn.Module], torch.nn.Module] = lambda module: module
    stream: Callable[[BatchMaker, Sequence[Order]], Stream] = Prefetched

    def total(self, value: torch.Tensor) -> torch.Tensor:
        """Summed over the workers."""
        if self.count > 1:
            value = value.clone()
            torch.distributed.all_reduce(value)
        return value


class _Loss(torch.nn.Module):
    """Puts the whole loss behind one `forward`, which is what DDP watches."""

    def __init__(self, loss: Callable[..., Any], network: torch.nn.Module) -> None:
        super().__init__()
        self.loss, self.network = loss, network

    def forward(self, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
        loss, weight = self.loss(self.network, batch)
        weight = torch.as_tensor(weight).to(loss.device, torch.float32, non_blocking=True)
        return torch.stack([loss.float(), weight])


class Replica:
    """One worker's copy of the network, with its optimizer."""

    def __init__(self, objective: Objective, initial: Weights | None, worker: Worker) -> None:
        network = objective.network()
        self.network = (with_weights(network, initial) if initial else network).to(worker.device)
        self._worker = worker
        self._optimizer = objective.optimizer(self.network)
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._tethers = [
            (weight, weight.detach().clone(), decay)
            for weight, decay in objective.tethers(self.network)
        ]
        self._validation_loss = _Loss(objective.validation_loss, self.network)
        self._parallel_loss = worker.parallel(_Loss(objective.loss, self.network))
        # float16 with loss scaling, not bfloat16: every card has it, and so do cuDNN's LSTMs.
        self._on_cuda = torch.device(worker.device).type == "cuda"
        self._scaler = torch.amp.GradScaler(init_scale=FIRST_LOSS_SCALE, enabled=self._on_cuda)

    def step(
        self, batch: Batch, counts: bool, rate_factor: float, clip_norm: float | None
    ) -> torch.Tensor:
        """Returns the loss and weight of all workers' batches, less those that do not count."""
        own = self._forward(self._parallel_loss, batch) * counts
        total = self._worker.total(own.detach())
        # DDP averages the workers' gradients, where their sum is wanted.
        share = own[0] * self._worker.count / torch.where(total[1] > 0, total[1], 1)
        self._scaler.scale(share).backward()
        self._scaler.unscale_(self._optimizer)
        for weight, start, decay in self._tethers:
            if weight.grad is not None:
                weight.grad.add_(weight.detach() - start, alpha=decay)
        if clip_norm is not None:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), clip_norm)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * rate_factor
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        return total

    @torch.no_grad()
    def score(self, batches: Iterable[Batch]) -> torch.Tensor:
        """The loss and weight of all workers' batches, of which each may have any number."""
        self.network.eval()
        if self._worker.count > 1:  # batch norm's statistics: score the ones that are saved
            for buffer in self.network.buffers():
                torch.distributed.broadcast(buffer, 0)
        own = torch.zeros(2, dtype=torch.float64, device=self._worker.device)
        for batch in batches:
            own += self._forward(self._validation_loss, batch)
        return self._worker.total(own)

    def is_finite(self) -> bool:
        return bool(torch.stack([p.isfinite().all() for p in self.network.parameters()]).all())

    def state(self) -> Weights:
        state = prefixed("network", weights_of(self.network))
        for number, values in self._optimizer.state_dict()["state"].items():
            arrays = {name: torch.as_tensor(v).cpu().numpy() for name, v in values.items()}
            state |= prefixed(f"optimizer/{number}", arrays)
        scaler = {name: np.array(value) for name, value in self._scaler.state_dict().items()}
        return state | prefixed("scaler", scaler)

    def restore(self, state: Weights) -> None:
        with_weights(self.network, unprefixed("network", state))
        optimizer = self._optimizer.state_dict()
        for path, value in unprefixed("optimizer", state).items():
            number, name = path.split("/")
            optimizer["state"].setdefault(int(number), {})[name] = torch.tensor(value)
        self._optimizer.load_state_dict(optimizer)
        if scaler := unprefixed("scaler", state):
            self._scaler.load_state_dict({name: value.item() for name, value in scaler.items()})

    def _forward(self, loss: torch.nn.Module, batch: Batch) -> torch.Tensor:
        tensors = {name: self._to_device(array) for name, array in batch.items()}
        with torch.autocast("cuda", torch.float16, enabled=self._on_cuda):
            return loss(tensors)

    def _to_device(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(np.require(array, requirements=("C", "W")))
        if self._on_cuda:
            return tensor.pin_memory().to(self._worker.device, non_blocking=True)
        return tensor
