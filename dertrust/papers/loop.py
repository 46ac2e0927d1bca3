"""A training loop that, killed and started again, ends with the weights it would have reached."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from dertrust.learning.checkpoint import Checkpoint
from dertrust.learning.device import Accelerator
from dertrust.learning.result import Curves
from dertrust.papers.recipes import Schedule

WARM_UP_STEPS = 15
DECAY_SHARE = 0.7
CURVE_POINTS = 50


@dataclass
class Progress:
    step: int = 0
    logs_seen: int = 0
    cpu_seconds: float = 0.0
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    validation_steps: list[int] = field(default_factory=list)

    def stalled(self, patience: int | None) -> bool:
        if patience is None or not self.validation_losses:
            return False
        return len(self.validation_losses) - 1 - int(np.argmin(self.validation_losses)) >= patience

    def curves(self) -> Curves:
        parts = np.array_split(self.losses, min(CURVE_POINTS, len(self.losses)))
        ends = accumulate(map(len, parts))
        return {
            "train_loss": {end: float(part.mean()) for end, part in zip(ends, parts, strict=True)},
            "validation_loss": dict(
                zip(self.validation_steps, self.validation_losses, strict=True)
            ),
        }


# The loss of a batch, given the share of the training that is done.
Loss = Callable[[pl.DataFrame, float], Tensor]


class Training:
    def __init__(
        self,
        model: nn.Module,
        optimisers: Sequence[torch.optim.Optimizer],
        loss: Loss,
        schedule: Schedule,
        accelerator: Accelerator,
    ) -> None:
        self.model, self.optimisers, self.loss = model, optimisers, loss
        self.schedule, self.accelerator = schedule, accelerator
        self.scaler = accelerator.scaler()
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.peak_rates = [optimiser.defaults["lr"] for optimiser in optimisers]
        self.best: dict[str, Tensor] = {}
        self.progress = Progress()

    def run(self, logs: pl.DataFrame, checkpoint_file: Path) -> Progress:
        """Train on `logs`, going on from `checkpoint_file` if this same training wrote it."""
        schedule, data = self.schedule, [logs.write_ndjson().encode()]
        settings = schedule.model_dump_json(exclude={"checkpoint_seconds"})
        checkpoint = Checkpoint(
            checkpoint_file, settings, data, self.model, [*self.optimisers, self.scaler]
        )
        if saved := checkpoint.resume():
            self.progress, self.best = Progress(**saved["progress"]), saved["best"]
        progress = self.progress
        held_out = max(1, round(len(logs) * schedule.validation_share))
        train, validation = logs[:-held_out], logs[-held_out:]
        per_epoch = math.ceil(len(train) / schedule.batch_size)
        steps = per_epoch * schedule.epochs
        between_validations = math.ceil(per_epoch / schedule.validations_per_epoch)

        saved_at, order = time.monotonic(), None
        while progress.step < steps and not progress.stalled(schedule.patience):
            started = time.process_time()
            epoch, place = divmod(progress.step, per_epoch)
            if order is None or place == 0:
                order = np.random.default_rng([schedule.seed, epoch]).permutation(len(train))
            self._step(train[order[place * schedule.batch_size :][: schedule.batch_size]], steps)
            if progress.step % between_validations == 0 or progress.step == steps:
                self._validate(validation)
            progress.cpu_seconds += time.process_time() - started
            if time.monotonic() - saved_at >= schedule.checkpoint_seconds:
                checkpoint.save(progress=asdict(progress), best=self.best)
                saved_at = time.monotonic()
        checkpoint.save(progress=asdict(progress), best=self.best)
        self.model.load_state_dict(self.best, strict=False)
        self.model.eval()
        return progress

    def _step(self, batch: pl.DataFrame, steps: int) -> None:
        step = self.progress.step
        # Seeding each step gives a resumed training the same dropout.
        torch.manual_seed(self.schedule.seed + step)
        self.model.train()
        with self.accelerator.autocast():
            loss = self.loss(batch, step / steps)
        torch.autograd.backward(self.scaler.scale(loss))
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self.trained.values(), 1.0)
        factor = min((step + 1) / WARM_UP_STEPS, 1.0, (1 - step / steps) / DECAY_SHARE)
        for optimiser, peak in zip(self.optimisers, self.peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak * factor
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()
        self.progress.step += 1
        self.progress.logs_seen += len(batch)
        self.progress.losses.append(loss.item())

    @torch.no_grad()
    def _validate(self, validation: pl.DataFrame) -> None:
        self.model.eval()
        batches = validation.iter_slices(self.schedule.batch_size)
        with self.accelerator.autocast():
            total = sum(self.loss(batch, 1.0).item() * len(batch) for batch in batches)
        losses = self.progress.validation_losses
        losses.append(total / len(validation))
        self.progress.validation_steps.append(self.progress.step)
        if self.schedule.patience and losses[-1] == min(losses):
            self.best = {name: weights.clone() for name, weights in self.trained.items()}
