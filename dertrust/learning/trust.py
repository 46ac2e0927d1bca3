"""The monotone attention network, and its training from random weights.

Each head is a weighted sum of the five metrics, with no negative weight. The network attends to
its lowest heads by taking their smooth minimum, and trust is θ where that is 0. Three things hold
for any weights:

- improving a metric raises every head, so it never lowers trust;
- a smooth minimum lies under every head, and one fixed head for each of `FAULT_LIMITS` falls under
  0 at that limit;
- the learned heads are lifted together until each of `HEALTHY_FLOORS` clears θ.

It computes in float64, so that rounding cannot carry a unit across a limit.
"""

import json
import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn

from dertrust.core.metrics import DEFAULT_ALPHA, DEFAULT_THETA, METRIC_NAMES
from dertrust.errors import UsageError
from dertrust.learning.device import Accelerator
from dertrust.learning.result import Curves, TrainingResult
from dertrust.settings import Settings
from dertrust.synthetic.paper import CONDITIONS
from dertrust.trust.examples import Examples
from dertrust.trust.network import CONSTANTS_FILE, NETWORK_FILE, TrustNetwork
from dertrust.trust.policy import FAULT_LIMITS, HEALTHY_FLOORS

# Logits for each unit of a metric: a fixed head is steep, so that it acts only near its limit.
LIMIT_SLOPE = 60.0
# How far from 0 the smooth minimum stays at a limit or a floor.
MARGIN = 0.1
# Flattens the score around θ, which changes no verdict. Without it nearly every score would be
# 0.00 or 1.00, and a worse fault would get no larger Shapley value.
TEMPERATURE = 3.0
# Parameters near 1 give heads that span several logits over the range of a metric.
HEAD_SCALE = 5.0
# Heads pivot here rather than at 0, so that steepening one does not also move its boundary.
PIVOT = 0.75

PAPER_CLASSES = ("normal", "anomalous")
# The limits already catch most fleet faults; the boundary is learned from the papers' classes.
FLEET_SHARE = 0.2
# The largest σ of the Gaussian noise that is added to the papers' units.
TRAINING_NOISE = 0.18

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


class HeadAttention(nn.Module):
    """The network with its weights settled: the part that is exported."""

    def __init__(self, weight: Tensor, bias: Tensor, theta: float) -> None:
        super().__init__()
        self.odds_at_theta = nn.Buffer(torch.tensor((1 - theta) / theta, dtype=torch.float64))
        self.weight = nn.Buffer(weight)  # [heads, 5]
        self.bias = nn.Buffer(bias)
        self.metric_shares = nn.Buffer(weight / weight.sum(dim=1, keepdim=True))

    def forward(self, metrics: Tensor) -> tuple[Tensor, Tensor]:
        """Trust [rows] and attention by metric [rows, 5]."""
        # The smooth minimum and softmax(-heads) share this one exponential.
        risks = torch.exp(nn.functional.linear(metrics, -self.weight, -self.bias))  # [rows, heads]
        by_metric = risks @ self.metric_shares
        total = by_metric.sum(dim=1, keepdim=True)
        odds_against = self.odds_at_theta * torch.exp(torch.log(total[:, 0]) / TEMPERATURE)
        return 1 / (1 + odds_against), by_metric / total


class MonotoneTrust(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        self.raw_weight = nn.Parameter(torch.randn(heads, len(METRIC_NAMES)).double() - 1)
        self.raw_bias = nn.Parameter(torch.randn(heads).double())

        limited = [METRIC_NAMES.index(name) for name in FAULT_LIMITS]
        limits = torch.tensor(list(FAULT_LIMITS.values()), dtype=torch.float64)
        self.limit_weight = nn.Buffer(LIMIT_SLOPE * torch.eye(len(METRIC_NAMES))[limited].double())
        self.limit_bias = nn.Buffer(-MARGIN - LIMIT_SLOPE * limits)
        self.floors = nn.Buffer(torch.tensor(list(HEALTHY_FLOORS.values()), dtype=torch.float64))

    def forward(self, metrics: Tensor) -> Tensor:
        """The smooth minimum of the heads: positive where a row is trusted."""
        return _smooth_minimum(metrics, *self._with_limits(*self._learned()))

    @torch.no_grad()
    def settled(self, theta: float) -> HeadAttention:
        """The network to serve. The lift comes last: during training it would hide the biases
        from the gradient."""
        weight, bias = self._learned()
        lifted = bias + self._lift(weight, bias)
        return HeadAttention(*self._with_limits(weight, lifted), theta).cpu().eval()

    def _learned(self) -> tuple[Tensor, Tensor]:
        weight = HEAD_SCALE * nn.functional.softplus(self.raw_weight)
        return weight, HEAD_SCALE * self.raw_bias - PIVOT * weight.sum(dim=1)

    def _with_limits(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        return torch.cat([weight, self.limit_weight]), torch.cat([bias, self.limit_bias])

    def _lift(self, weight: Tensor, bias: Tensor) -> Tensor:
        """The least rise of the learned heads with which every healthy floor clears θ."""
        risk_allowed = math.exp(-MARGIN)
        risk_taken = torch.exp(-_smooth_minimum(self.floors, self.limit_weight, self.limit_bias))
        needed = -torch.log(risk_allowed - risk_taken)
        return (needed - _smooth_minimum(self.floors, weight, bias)).max().clamp(min=0)


def _smooth_minimum(metrics: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return -torch.logsumexp(-nn.functional.linear(metrics, weight, bias), dim=1)


@dataclass(frozen=True)
class TrustData:
    """What the network trains on: the papers' two classes under noise, and units with faults."""

    paper: Examples
    fleet: Examples

    @classmethod
    def of(cls, units: pl.DataFrame, alpha: float) -> TrustData:
        """Units from the paper's `methodology` ranges belong to neither class and are left out."""
        paper = units.filter(pl.col("condition").is_in(PAPER_CLASSES))
        fleet = units.filter(~pl.col("condition").is_in(CONDITIONS))
        if paper.is_empty() or fleet.is_empty():
            raise UsageError(
                "the trust network trains on both paper and fleet units, but got "
                f"{paper.height} normal or anomalous and {fleet.height} fleet units"
            )
        return cls(Examples.of(paper, alpha), Examples.of(fleet, alpha))

    def split(self, share: float, rng: np.random.Generator) -> tuple[TrustData, TrustData]:
        paper, fleet = self.paper.split(share, rng), self.fleet.split(share, rng)
        return TrustData(paper[0], fleet[0]), TrustData(paper[1], fleet[1])

    def batch(self, size: int, noise: float, rng: np.random.Generator) -> Examples:
        """Random rows; each of the papers' has its own noise level, from none up to `noise`."""
        from_fleet = round(size * FLEET_SHARE)
        sigmas = rng.uniform(0, noise, (size - from_fleet, 1))
        paper = self.paper.sample(size - from_fleet, rng).noisy(sigmas, rng)
        return Examples.joined(paper, self.fleet.sample(from_fleet, rng))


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
) -> tuple[HeadAttention, Curves]:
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
    curves: Curves = {"validation_loss": {}, "validation_accuracy": {}}
    for step in range(settings.steps):
        if step % max(1, settings.steps // CURVE_POINTS) == 0:
            with torch.no_grad():
                loss, logits = loss_and_logits(check)
            curves["validation_loss"][step] = loss.item()
            curves["validation_accuracy"][step] = check.accuracy((logits >= 0).cpu().numpy())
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
