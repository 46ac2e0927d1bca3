import numpy as np
import polars as pl
import pytest
import torch

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import UsageError
from dertrust.learning.trust import (
    MonotoneTrust,
    TrustData,
    TrustSettings,
    export_trust,
    fit_trust,
    train_trust,
)
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.paper import DER_TYPES, paper_units
from dertrust.trust.behaviour import failed_checks
from dertrust.trust.network import NETWORK_FILE, TrustNetwork
from dertrust.trust.policy import FAULT_LIMITS, HEALTHY_FLOORS


def trust_units(count: int, rng: np.random.Generator) -> pl.DataFrame:
    """`count` labelled units: a third each of paper solar, paper wind and fleet."""
    parts = [paper_units(count // 3, der_type, rng) for der_type in DER_TYPES]
    parts.append(fleet_units(count // 3, rng))
    return pl.concat(part.select("condition", *QUANTITY_NAMES) for part in parts)


def test_it_learns_from_random_weights_and_passes_the_gate(rng, tmp_path):
    result = train_trust(trust_units(30_000, rng), TrustSettings(seed=3), tmp_path)

    assert result.curves["validation_accuracy"][0] < 0.9
    losses = result.curves["validation_loss"]
    assert max(losses) > len(losses)
    assert losses[max(losses)] < losses[0] / 2
    assert result.metrics["paper_accuracy"] >= 0.995
    assert failed_checks(TrustNetwork(tmp_path)) == []
    assert b"trust_model.py" not in (tmp_path / NETWORK_FILE).read_bytes()


def test_onnx_runtime_agrees_with_torch(rng, tmp_path):
    settings = TrustSettings(steps=50, theta=0.6, alpha=5)
    data = TrustData.of(trust_units(900, rng), settings.alpha)
    model, _ = fit_trust(data, data, settings)
    export_trust(model, settings, tmp_path)
    network = TrustNetwork(tmp_path)

    metrics = rng.power(3, (5000, 5))
    trust, attention = model(torch.tensor(metrics))
    np.testing.assert_allclose(network.trust(metrics), trust, atol=1e-12)
    np.testing.assert_allclose(network.attention(metrics), attention, atol=1e-12)
    assert (network.alpha, network.theta) == (5, 0.6)


@pytest.mark.parametrize("seed", range(20))
def test_limits_floors_and_monotony_hold_for_any_weights_and_theta(seed):
    torch.manual_seed(seed)
    model, theta = MonotoneTrust(heads=1 + seed), 0.3 + 0.03 * seed
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=4)
    settled = model.settled(theta)

    at_limits = torch.ones(len(FAULT_LIMITS), 5, dtype=torch.float64)
    for row, (name, limit) in enumerate(FAULT_LIMITS.items()):
        at_limits[row, METRIC_NAMES.index(name)] = limit
    floors = torch.tensor(list(HEALTHY_FLOORS.values()), dtype=torch.float64)
    worse, better = torch.rand(2, 500, 5, dtype=torch.float64).sort(dim=0).values

    assert settled(at_limits)[0].max() < theta <= settled(floors)[0].min()
    assert (settled(better)[0] >= settled(worse)[0]).all()


def test_the_same_seed_gives_the_same_weights(rng):
    data = TrustData.of(trust_units(900, rng), alpha=10)
    first, second = (fit_trust(data, data, TrustSettings(steps=10))[0] for _ in range(2))
    assert torch.equal(first.weight, second.weight)


def test_units_of_one_kind_only_are_refused(rng):
    units = trust_units(90, rng).filter(pl.col("condition").is_in(["normal", "anomalous"]))
    with pytest.raises(UsageError, match="0 fleet units"):
        TrustData.of(units, alpha=10)
