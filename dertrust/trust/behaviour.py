"""What a trust network must do before it may give verdicts. Every check is seeded."""

from collections.abc import Iterator

import numpy as np

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.paper import DER_TYPES, DerType
from dertrust.trust.examples import Examples, paper_examples
from dertrust.trust.network import TrustNetwork
from dertrust.trust.policy import FAULT_LIMITS, HEALTHY_FLOORS
from dertrust.trust.shapley import REFERENCE, shapley_values
from dertrust.trust.verdict import trust_of

LEAST_ACCURACY = 0.995
ROUNDING = 1e-9
SEED = 762
ROWS = 10_000


def failed_checks(network: TrustNetwork) -> list[str]:
    """One line for each check that the network fails; none for a sound one."""
    checks = (_accuracy, _healthy_floors, _fault_limits, _monotony, _missing_quantities, _shapley)
    rng = np.random.default_rng(SEED)
    return [failure for check in checks for failure in check(network, rng)]


def paper_accuracy(network: TrustNetwork, der_types: tuple[DerType, ...] = DER_TYPES) -> float:
    """The share of fresh normal and anomalous units that fall on the right side of θ."""
    examples = paper_examples(ROWS, np.random.default_rng(SEED), der_types, network.alpha)
    return examples.accuracy(network.trust(examples.metrics) >= network.theta)


# Each comparison below states what must hold, so that a score of NaN fails it.


def _accuracy(network: TrustNetwork, rng: np.random.Generator) -> Iterator[str]:
    fleet = Examples.of(fleet_units(ROWS, rng), network.alpha)
    accuracies = {f"the papers' {kind}": paper_accuracy(network, (kind,)) for kind in DER_TYPES}
    accuracies["the fleet's"] = fleet.accuracy(network.trust(fleet.metrics) >= network.theta)
    for name, accuracy in accuracies.items():
        if not accuracy >= LEAST_ACCURACY:
            yield f"right on {accuracy:.2%} of {name} units, under {LEAST_ACCURACY:.1%}"


def _healthy_floors(network: TrustNetwork, rng: np.random.Generator) -> Iterator[str]:
    for name, floor in HEALTHY_FLOORS.items():
        units = np.vstack([floor, rng.uniform(floor, 1, (ROWS // 10, len(floor)))])
        if not (lowest := network.trust(units).min()) >= network.theta:
            yield f"does not trust {name}: trust falls to {lowest:.3f}"


def _fault_limits(network: TrustNetwork, rng: np.random.Generator) -> Iterator[str]:
    for name, limit in FAULT_LIMITS.items():
        units = np.tile(REFERENCE, (ROWS // 10, 1))
        units[:, METRIC_NAMES.index(name)] = np.linspace(0, limit, len(units))
        if not (highest := network.trust(units).max()) < network.theta:
            yield f"trusts a unit with {name} of {limit} or less: trust reaches {highest:.3f}"


def _monotony(network: TrustNetwork, rng: np.random.Generator) -> Iterator[str]:
    # Drawn towards 1, where the verdicts are decided.
    units = rng.power(3, (ROWS, len(METRIC_NAMES)))
    before = network.trust(units)
    for column, name in enumerate(METRIC_NAMES):
        better = units.copy()
        better[:, column] = rng.uniform(units[:, column], 1)
        if not (drop := (before - network.trust(better)).max()) <= ROUNDING:
            yield f"improving {name} lowers trust by up to {drop:.2g}"


def _missing_quantities(network: TrustNetwork, rng: np.random.Generator) -> Iterator[str]:
    units = fleet_units(ROWS // 10, rng)
    complete = trust_of(units, network)
    for name in QUANTITY_NAMES:
        if not (drop := (complete - trust_of(units.drop(name), network)).max()) <= ROUNDING:
            yield f"without {name}, trust is no upper bound: it falls by up to {drop:.2g}"


def _shapley(network: TrustNetwork, rng: np.random.Generator) -> Iterator[str]:
    units = rng.power(3, (ROWS // 10, len(METRIC_NAMES)))
    added_up = network.trust(REFERENCE) + shapley_values(network.trust, units).sum(axis=1)
    if not (error := np.abs(added_up - network.trust(units)).max()) <= ROUNDING:
        yield f"Shapley values miss the score by up to {error:.2g}"
