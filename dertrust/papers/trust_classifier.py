"""The 2026 paper's classifier (its section 6.5), which tests an extractor's metrics."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.trust_fitting import fit, probabilities
from dertrust.synthetic.paper import DerType
from dertrust.trust.examples import paper_examples
from dertrust.trust.network import Floats

TRAINING_POINTS = 25_000
# The paper gives neither.
EPOCHS = 8
THRESHOLD = 0.5


def new_classifier() -> nn.Module:
    """5-64-32-16-1."""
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
