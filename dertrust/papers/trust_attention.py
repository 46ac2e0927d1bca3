"""The 2025 paper's attention network and its explanations (its Algorithm 2)."""

import numpy as np
import shap
import torch
from torch import Tensor, nn

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.trust_fitting import as_tensor
from dertrust.trust.examples import Examples
from dertrust.trust.network import Floats

THETA = 0.7
BACKGROUND_ROWS = 100


class AttentionNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = len(METRIC_NAMES)
        self.attention = nn.Sequential(nn.Linear(width, width), nn.Softmax(dim=1))
        self.head = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.Linear(width, 32),
            nn.ReLU(),
            nn.BatchNorm1d(32),
            nn.Linear(32, 16),
            nn.ReLU(),
            nn.Linear(16, 1),
        )

    def forward(self, metrics: Tensor) -> Tensor:
        logits: Tensor = self.head(metrics * self.attention(metrics))
        return logits


@torch.no_grad()
def attention_weights(model: AttentionNetwork, metrics: Floats) -> Floats:
    weights: Floats = model.attention(as_tensor(metrics)).double().numpy()
    return weights


def gradient_shap(
    model: AttentionNetwork, training: Examples, metrics: Floats, rng: np.random.Generator
) -> Floats:
    """Approximate SHAP values of the probability, by row and metric, against training rows."""
    background = as_tensor(training.sample(BACKGROUND_ROWS, rng).metrics)
    explainer = shap.GradientExplainer(nn.Sequential(model, nn.Sigmoid()), background)
    values: Floats = explainer.shap_values(as_tensor(metrics), rseed=int(rng.integers(2**31)))
    return values[..., 0]
