"""Both papers' trust networks, which turn five metrics into a logit, and their training."""

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dertrust.core.metrics import METRIC_NAMES
from dertrust.synthetic.paper import DerType
from dertrust.trust.examples import Examples, paper_examples
from dertrust.trust.network import Floats

PATIENCE = 10
# The papers give none of these.
BATCH_SIZE = 128
LEARNING_RATE = 3e-3
VALIDATION_SHARE = 0.15

# Of the 2026 classifier. The paper gives only the first.
TRAINING_POINTS = 25_000
EPOCHS = 8
THRESHOLD = 0.5

# Of the 2025 network.
THETA = 0.7


class AttentionNetwork(nn.Module):
    """The 2025 paper's network (its Algorithm 2)."""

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


def new_classifier() -> nn.Module:
    """The 2026 paper's classifier (its section 6.5): 5-64-32-16-1."""
    return nn.Sequential(
        nn.Linear(len(METRIC_NAMES), 64),
        nn.ReLU(),
        nn.Linear(64, 32),
        nn.ReLU(),
        nn.Linear(32, 16),
        nn.ReLU(),
        nn.Linear(16, 1),
    )


def train_classifier(der_type: DerType, seed: int = 0, count: int = TRAINING_POINTS) -> nn.Module:
    """Train on the exact metrics of `count` normal and anomalous units."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = new_classifier()
    fit(model, paper_examples(count, rng, (der_type,)), EPOCHS, rng)
    return model


def predict_normal(model: nn.Module, metrics: Floats) -> NDArray[np.bool_]:
    """Whether each row of five metrics is a normal unit. A row that holds NaN is not."""
    return probabilities(model, metrics) >= THRESHOLD


def fit(model: nn.Module, examples: Examples, epochs: int, rng: np.random.Generator) -> None:
    """Adam on binary cross-entropy, keeping the weights with the lowest validation loss.

    It stays on the CPU, which is faster than a GPU for a few thousand weights.
    """
    validation, training = examples.split(VALIDATION_SHARE, rng)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    best_loss, best_epoch, best_weights = math.inf, 0, model.state_dict()
    for epoch in range(epochs):
        model.train()
        order = rng.permutation(len(training.sound))
        # Even batches, since batch normalisation cannot take a last batch of one row.
        for rows in np.array_split(order, math.ceil(len(order) / BATCH_SIZE)):
            optimizer.zero_grad()
            torch.autograd.backward(_loss(model, training.take(rows)))
            optimizer.step()
        with torch.no_grad():
            loss = _loss(model.eval(), validation).item()
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= PATIENCE:
            break
    model.load_state_dict(best_weights)


@torch.no_grad()
def probabilities(model: nn.Module, metrics: Floats) -> Floats:
    """For each row, the probability that it is a trustworthy unit."""
    return torch.sigmoid(model(as_tensor(metrics))[:, 0].double()).numpy()


def as_tensor(metrics: Floats) -> Tensor:
    return torch.tensor(metrics, dtype=torch.float32)


def _loss(model: nn.Module, examples: Examples) -> Tensor:
    logits = model(as_tensor(examples.metrics))[:, 0]
    return nn.functional.binary_cross_entropy_with_logits(
        logits, torch.tensor(examples.sound).float()
    )
