from itertools import product

import numpy as np
import pytest

from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.trust.behaviour import failed_checks
from dertrust.trust.examples import with_stability
from dertrust.trust.network import TrustNetwork


def test_the_shipped_network_passes_every_check(network):
    assert failed_checks(network) == []


def test_every_corner_of_the_2025_healthy_ranges_is_trusted(network):
    ranges = (0.95, 0.99), (0.98, 0.99), (0.75, 0.95), (0.75, 0.90), (0.98, 0.99)
    corners = np.array(list(product(*ranges)))
    assert network.trust([*corners, *with_stability(corners)]).min() >= network.theta


def test_a_stability_of_085_is_trusted_however_it_comes_about(network, rng):
    factors = 0.85 ** rng.dirichlet([0.3] * 3, 2000)
    units = np.column_stack([factors, np.full(2000, 0.85), np.full(2000, 143 / 153)])
    assert network.trust(units).min() >= network.theta


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda trust, m: trust(np.maximum(m, [0, 0, 0, 0, 1])), "trusts a unit with reputation"),
        (lambda trust, m: trust(m) * (m[:, 2] > 0.78), "does not trust the 2025 paper's"),
        (lambda trust, m: trust(m) - 0.01 * m[:, 0], "improving availability lowers trust"),
        (lambda trust, m: trust(m) - 0.1 * (m[:, 4] == 1), "without cuxmsg"),
        (lambda trust, m: trust(m) * np.nan, "right on 50.00% of the papers' solar units"),
    ],
)
def test_a_spoiled_network_fails_the_check_that_it_breaks(network, spoil, words):
    spoiled = TrustNetwork(SHIPPED_BUNDLE / "trust")
    spoiled.trust = lambda metrics: spoil(network.trust, np.atleast_2d(metrics))
    assert any(words in failure for failure in failed_checks(spoiled))
