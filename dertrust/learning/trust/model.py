"""The monotone attention network.

Each head is a weighted sum of the five metrics, with no negative weight. The network attends to
its lowest heads by taking their smooth minimum, and trust is θ where that is 0. Three things hold
for any weights:

- improving a metric raises every head, so it never lowers trust;
- a smooth minimum lies under every head, and one fixed head for each of `FAULT_LIMITS` falls under
  0 at that limit;
- the learned heads are lifted together until each of `HEALTHY_FLOORS` clears θ.

It computes in float64, so that rounding cannot carry a unit across a limit.
"""

import math

import torch
from torch import Tensor, nn

from dertrust.core.metrics import METRIC_NAMES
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
