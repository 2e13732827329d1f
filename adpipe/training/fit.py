"""The one training loop. It runs alone, or as each of the workers that Ray Train starts."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

import torch

from adpipe.errors import AdpipeError
from adpipe.training.checkpoint import Epoch, Fitted, read_checkpoint, write_checkpoint
from adpipe.training.feed import Feed, Job, feeds
from adpipe.training.learner import Learner, Worker
from adpipe.training.logs import write_logs
from adpipe.training.weights import weights_of

# An epoch ends with a checkpoint unless that would spend over this share of the time on them.
CHECKPOINT_TIME_SHARE = 0.03


def fit(job: Job, worker: Worker, report: Callable[[Sequence[Epoch]], None]) -> None:
    """Trains from the job's checkpoint, if it has one, and leaves the result there."""
    fitted = read_checkpoint(job.checkpoint)
    if fitted and not fitted.state:
        return
    torch.manual_seed(job.seed)
    learner = Learner(job.objective, job.initial, worker)
    if fitted:
        learner.restore(fitted.state)
    fitted = replace(fitted, state={}) if fitted else Fitted({}, [], 0)
    saver = _Saver(job, learner, len(fitted.history))

    with closing(feeds(job, worker, first=len(fitted.history))) as epochs:
        for feed in epochs:
            epoch = _train_epoch(job, learner, feed)
            epoch = replace(epoch, validation_loss=_mean(learner.score(feed.validation)))
            fitted = replace(fitted, history=[*fitted.history, epoch])
            is_early = feed.number * len(feed.counts) < job.schedule.least_steps
            if is_early or _is_best(epoch, fitted, job):
                weights = weights_of(learner.network)
                fitted = replace(fitted, weights=weights, kept_epoch=len(fitted.history))
            ended = _has_ended(fitted, job)
            if worker.rank == 0:
                saver.save(fitted, ended)
            report(fitted.history)
            if ended:
                return


def _train_epoch(job: Job, learner: Learner, feed: Feed) -> Epoch:
    torch.manual_seed(feed.torch_seed)
    learner.network.train()
    losses, waiting_s = [], 0.0
    started = asked = time.perf_counter()
    for step, batch in enumerate(feed.train):
        waiting_s += time.perf_counter() - asked
        progress = feed.number + step / len(feed.counts)
        factor = job.objective.rate_factor(progress, job.schedule.epochs)
        losses.append(learner.step(batch, feed.counts[step], factor, job.schedule.clip_norm))
        asked = time.perf_counter()

    if not learner.is_finite():
        raise AdpipeError(f"training diverged in epoch {feed.number + 1}: try a lower rate")
    steps = torch.stack(losses).cpu().double()
    # In half precision a step may overflow; it is then skipped.
    loss = _mean(steps[steps[:, 0].isfinite()].sum(0)) or 0.0
    return Epoch(loss, None, job.train.videos, time.perf_counter() - started, waiting_s)


class _Saver:
    def __init__(self, job: Job, learner: Learner, saved_epochs: int) -> None:
        self._job, self._learner, self._saved_epochs = job, learner, saved_epochs
        self._due = 0.0

    def save(self, fitted: Fitted, ended: bool) -> None:
        started = time.monotonic()
        if ended or started >= self._due:
            write_logs(self._job.logs, fitted.history, self._saved_epochs)
            state = {} if ended else self._learner.state()
            write_checkpoint(self._job.checkpoint, replace(fitted, state=state))
            self._saved_epochs = len(fitted.history)
            self._due = started + (time.monotonic() - started) / CHECKPOINT_TIME_SHARE


def _mean(total: torch.Tensor) -> float | None:
    loss, weight = total.tolist()
    return loss / weight if weight and math.isfinite(loss) else None


def _is_best(epoch: Epoch, fitted: Fitted, job: Job) -> bool:
    if job.schedule.patience is None or not fitted.kept_epoch or fitted.validation_loss is None:
        return True
    return epoch.validation_loss is not None and epoch.validation_loss < fitted.validation_loss


def _has_ended(fitted: Fitted, job: Job) -> bool:
    epochs, patience = len(fitted.history), job.schedule.patience
    return epochs >= job.schedule.epochs or epochs - fitted.kept_epoch >= (patience or math.inf)
