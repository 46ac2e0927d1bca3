"""Trains the trust network from random weights and writes it as part of a bundle."""

import json
import logging
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import torch
from pydantic import Field

from dertrust.core.metrics import DEFAULT_ALPHA, DEFAULT_THETA, METRIC_NAMES
from dertrust.learning.device import Accelerator
from dertrust.learning.result import TrainingResult
from dertrust.learning.trust.data import TRAINING_NOISE, TrustData
from dertrust.learning.trust.model import HeadAttention, MonotoneTrust
from dertrust.settings import Settings
from dertrust.trust.examples import Examples
from dertrust.trust.network import CONSTANTS_FILE, NETWORK_FILE, TrustNetwork

TRAINING_SHARE = 0.8
CURVE_POINTS = 30
VALIDATION_ROWS = 8192


class TrustSettings(Settings):
    seed: int = Field(default=0, ge=0)
    alpha: float = Field(default=DEFAULT_ALPHA, gt=0)
    theta: float = Field(default=DEFAULT_THETA, gt=0, lt=1)
    heads: int = Field(default=8, ge=1)
    steps: int = Field(default=1000, ge=1)
    batch_size: int = Field(default=1024, ge=8)
    learning_rate: float = Field(default=0.1, gt=0)
    noise: float = Field(default=TRAINING_NOISE, ge=0)


def train_trust(units: pl.DataFrame, settings: TrustSettings, out_folder: Path) -> TrainingResult:
    """Train on paper and fleet units, and measure the written network on a held-out fifth."""
    rng = np.random.default_rng(settings.seed)
    training, held_out = TrustData.of(units, settings.alpha).split(TRAINING_SHARE, rng)
    model, curves = fit_trust(training, held_out, settings)
    export_trust(model, settings, out_folder)

    network = TrustNetwork(out_folder)
    tests = {
        "paper_accuracy": held_out.paper,
        "fleet_accuracy": held_out.fleet,
        "noisy_accuracy": held_out.paper.noisy(0.15, rng),
    }
    accuracies = {
        name: test.accuracy(network.trust(test.metrics) >= network.theta)
        for name, test in tests.items()
    }
    return TrainingResult(curves, accuracies)


def fit_trust(
    training: TrustData, validation: TrustData, settings: TrustSettings
) -> tuple[HeadAttention, dict[str, list[float]]]:
    """The trained network, and its loss and accuracy on noisy validation rows as it learned."""
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    device = Accelerator.best().device
    model = MonotoneTrust(settings.heads).to(device)
    optimizer = torch.optim.Adam(model.parameters(), settings.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, settings.steps)

    def loss_and_logits(examples: Examples) -> tuple[torch.Tensor, torch.Tensor]:
        metrics, sound = (torch.tensor(a, dtype=torch.float64, device=device) for a in examples)
        logits = model(metrics)
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, sound), logits

    check = validation.batch(VALIDATION_ROWS, settings.noise, rng)
    curves: dict[str, list[float]] = {"validation_loss": [], "validation_accuracy": []}
    for step in range(settings.steps):
        if step % max(1, settings.steps // CURVE_POINTS) == 0:
            with torch.no_grad():
                loss, logits = loss_and_logits(check)
            curves["validation_loss"].append(loss.item())
            curves["validation_accuracy"].append(check.accuracy((logits >= 0).cpu().numpy()))
        loss, _ = loss_and_logits(training.batch(settings.batch_size, settings.noise, rng))
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    return model.settled(settings.theta), curves


def export_trust(model: HeadAttention, settings: TrustSettings, folder: Path) -> None:
    """Write the files that `TrustNetwork` opens."""
    # The exporter warns of every optional library that it does not find.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program = torch.onnx.export(
        model,
        (torch.ones(2, len(METRIC_NAMES), dtype=torch.float64),),
        input_names=["metrics"],
        output_names=["trust", "attention"],
        dynamic_shapes=({0: "rows"},),
        verbose=False,
    )
    assert program is not None
    exported = program.model_proto
    # Stack traces would put this machine's paths into the bundle, and so into its version.
    for node in exported.graph.node:
        node.ClearField("metadata_props")
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(exported, folder / NETWORK_FILE)
    constants = {"alpha": settings.alpha, "theta": settings.theta}
    (folder / CONSTANTS_FILE).write_text(json.dumps(constants, indent=2) + "\n", encoding="utf-8")
