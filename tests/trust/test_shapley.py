from itertools import permutations

import numpy as np
import pytest

from dertrust.core.records import ATTENTION_COLUMNS, SHAPLEY_COLUMNS
from dertrust.synthetic.fleet import fleet_units
from dertrust.trust.shapley import REFERENCE, shapley_values
from dertrust.trust.verdict import judge


def test_the_values_are_the_mean_gain_over_every_order_of_the_metrics(network, rng):
    units = rng.uniform(0.6, 1, (20, 5))
    gains = np.zeros_like(units)
    for order in permutations(range(5)):
        mixed = np.tile(REFERENCE, (len(units), 1))
        for column in order:
            before = network.trust(mixed)
            mixed[:, column] = units[:, column]
            gains[:, column] += network.trust(mixed) - before
    assert shapley_values(network.trust, units) == pytest.approx(gains / 120, abs=1e-12)


def test_shapley_values_add_up_to_trust_and_attention_to_one(network, rng):
    rows = judge(fleet_units(2500, rng), network)
    added_up = rows.select("reference_trust", *SHAPLEY_COLUMNS).sum_horizontal()
    assert (added_up - rows["trust"]).abs().max() < 1e-9
    attention = rows.select(ATTENTION_COLUMNS).to_numpy()
    assert attention.min() >= 0
    assert attention.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("changes", "metric"),
    [
        ({"gaag": 100}, "productivity"),
        ({"gaag": 640}, "productivity"),
        ({"pug": 500}, "availability"),
        ({"foh": 10, "sh": 10}, "reliability"),
        ({"cuxmsg": 30}, "reputation"),
    ],
)
def test_a_single_fault_gets_the_most_blame_and_attention(day, changes, metric):
    row = day(**changes)
    assert min(SHAPLEY_COLUMNS, key=row.get) == f"shapley_{metric}"
    assert max(ATTENTION_COLUMNS, key=row.get) == f"attention_{metric}"
