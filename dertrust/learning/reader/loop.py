"""The reader's loss and its resumable training loop."""

import copy
import logging
import math
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dertrust.learning.checkpoint import Checkpoint
from dertrust.learning.device import Accelerator
from dertrust.learning.reader.examples import IGNORED, Batch, Example, as_batch, batches
from dertrust.learning.reader.settings import ReaderSettings
from dertrust.readers.text.model import NAME_LOGIT, QUANTITY_LOGITS, UNIT_LOGITS

_STEPS_A_REPORT = 100
# A corrected figure must be learnt against the pull of `_drift`.
_CORRECTION_WEIGHT = 10.0
_log = logging.getLogger(__name__)


def loss_of(logits: Tensor, batch: Batch) -> Tensor:
    """Loss a value: its quantities, its unit, and a little for the words of the DER's name."""
    values, words = batch.quantity_bits != IGNORED, batch.in_name != IGNORED
    bits = torch.arange(QUANTITY_LOGITS.stop, device=logits.device)
    wanted = (batch.quantity_bits[values][:, None] >> bits) & 1
    yes_or_no = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    quantities = yes_or_no(logits[values][:, QUANTITY_LOGITS], wanted.float()).sum(dim=1)
    units = functional.cross_entropy(
        logits[values][:, UNIT_LOGITS], batch.units[values], ignore_index=IGNORED, reduction="none"
    )
    name = yes_or_no(logits[words][:, NAME_LOGIT], batch.in_name[words].float()).sum()
    weights = torch.where(batch.corrected[values] == 1, _CORRECTION_WEIGHT, 1.0)
    return (((quantities + 0.5 * units) * weights).sum() + 0.2 * name) / values.sum().clamp(min=1)


def _drift(logits: Tensor, before: Tensor, batch: Batch) -> Tensor:
    """How far the logits of values have moved from `before`, outside the corrected documents.

    Without this loss, learning a new layout costs accuracy on all other wording. It is "learning
    without forgetting" (Li and Hoiem, 2016), with a squared error on the logits.
    """
    held = (batch.quantity_bits != IGNORED) & (batch.corrected == 0)
    return (logits - before)[held].square().sum() / held.sum().clamp(min=1)


def fit(
    network: nn.Module,
    examples: list[Example],
    settings: ReaderSettings,
    checkpoint_file: Path | None = None,
    fine_tuning: bool = False,
) -> list[float]:
    """Train in place, and return the loss curve."""
    accelerator = Accelerator.best()
    network.to(accelerator.device).train()
    start = copy.deepcopy(network).requires_grad_(False) if fine_tuning else None
    # Tiny gradients in the recurrent layers would otherwise slow a CPU severalfold.
    torch.set_flush_denormal(True)
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    scaler = accelerator.scaler()
    data, saved = (example.tobytes() for example in examples), None
    if checkpoint_file:
        checkpoint = Checkpoint(checkpoint_file, repr(settings), data, network, [optimizer, scaler])
        saved = checkpoint.resume()
    done: int = saved["done"] if saved else 0
    curve: list[float] = saved["curve"] if saved else []

    stream = batches(examples, settings.tokens_a_batch, np.random.default_rng(settings.seed))
    losses = []
    for step, members in enumerate(islice(stream, done, settings.steps), start=done + 1):
        # Seeding each step gives a resumed training the same noise.
        torch.manual_seed(settings.seed + step)
        seed = int(torch.randint(1 << 62, ()))
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * _rate(step / settings.steps)
        batch = as_batch(members, settings.word_noise, len(network.get_buffer("fixed")))
        batch = Batch(*(part.to(accelerator.device) for part in batch))
        with accelerator.autocast():
            logits = _logits(network, batch, seed)
            loss = loss_of(logits, batch)
            if start is not None:
                loss = loss + settings.hold * _drift(logits, _logits(start, batch, seed), batch)
        optimizer.zero_grad()
        torch.autograd.backward(scaler.scale(loss))
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
        if step % _STEPS_A_REPORT == 0 or step == settings.steps:
            curve.append(float(np.mean(losses)))
            losses.clear()
            _log.info("reader: step %d of %d, loss %.4f", step, settings.steps, curve[-1])
            if checkpoint_file:
                checkpoint.save(done=step, curve=curve)
    return curve


def _logits(network: nn.Module, batch: Batch, seed: int) -> Tensor:
    """Two networks that are given one seed get the same dropout, so only their weights differ."""
    torch.manual_seed(seed)
    logits: Tensor = network(batch.tokens).float()
    return logits


def _rate(progress: float) -> float:
    """A short warm-up, then half a cosine down to nearly nothing."""
    return min(progress / 0.03, 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)
