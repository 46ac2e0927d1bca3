"""The reader's loss and its resumable training loop."""

import logging
import math
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dertrust.learning.device import Accelerator
from dertrust.learning.reader.examples import IGNORED, Batch, Example, as_batch, batches
from dertrust.learning.reader.settings import ReaderSettings
from dertrust.readers.text.model import NAME_LOGIT, QUANTITY_LOGITS, UNIT_LOGITS

_STEPS_A_REPORT = 100
_log = logging.getLogger(__name__)


def loss_of(network: nn.Module, batch: Batch) -> Tensor:
    """Loss a value: its quantities, its unit, and a little for the words of the DER's name."""
    logits = network(batch.tokens).float()
    values, words = batch.quantity_bits != IGNORED, batch.in_name != IGNORED
    bits = torch.arange(QUANTITY_LOGITS.stop, device=logits.device)
    wanted = (batch.quantity_bits[values][:, None] >> bits) & 1
    yes_or_no = functional.binary_cross_entropy_with_logits
    quantities = yes_or_no(logits[values][:, QUANTITY_LOGITS], wanted.float(), reduction="sum")
    units = functional.cross_entropy(
        logits[values][:, UNIT_LOGITS], batch.units[values], ignore_index=IGNORED, reduction="sum"
    )
    name = yes_or_no(logits[words][:, NAME_LOGIT], batch.in_name[words].float(), reduction="sum")
    return (quantities + 0.5 * units + 0.2 * name) / values.sum().clamp(min=1)


def fit(
    network: nn.Module,
    examples: list[Example],
    settings: ReaderSettings,
    checkpoint: Path | None = None,
) -> list[float]:
    """Train in place, and return the loss curve."""
    accelerator = Accelerator.best()
    network.to(accelerator.device)
    # Tiny gradients in the recurrent layers would otherwise slow a CPU severalfold.
    torch.set_flush_denormal(True)
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    scaler = accelerator.scaler()
    done = 0
    curve: list[float] = []
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location=accelerator.device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done, curve = saved["done"], saved["curve"]

    stream = batches(examples, settings.tokens_a_batch, np.random.default_rng(settings.seed))
    losses = []
    for step, members in enumerate(islice(stream, done, settings.steps), start=done + 1):
        network.train()
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * _rate(step / settings.steps)
        batch = as_batch(members, settings.word_noise, len(network.get_buffer("fixed")))
        with accelerator.autocast():
            loss = loss_of(network, Batch(*(part.to(accelerator.device) for part in batch)))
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
            if checkpoint:
                state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
                checkpoint.parent.mkdir(parents=True, exist_ok=True)
                torch.save(state | {"done": step, "curve": curve}, checkpoint.with_suffix(".part"))
                checkpoint.with_suffix(".part").replace(checkpoint)
    return curve


def _rate(progress: float) -> float:
    """A short warm-up, then half a cosine down to nearly nothing."""
    return min(progress / 0.03, 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)
