"""Training and prediction for both papers' trust networks, which turn metrics into a logit."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from dertrust.trust.examples import Examples
from dertrust.trust.network import Floats

PATIENCE = 10
# The papers give none of these.
BATCH_SIZE = 128
LEARNING_RATE = 3e-3
VALIDATION_SHARE = 0.15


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
    """That each row is a trustworthy unit."""
    return torch.sigmoid(model(as_tensor(metrics))[:, 0].double()).numpy()


def as_tensor(metrics: Floats) -> Tensor:
    return torch.tensor(metrics, dtype=torch.float32)


def _loss(model: nn.Module, examples: Examples) -> Tensor:
    logits = model(as_tensor(examples.metrics))[:, 0]
    return nn.functional.binary_cross_entropy_with_logits(
        logits, torch.tensor(examples.sound).float()
    )
