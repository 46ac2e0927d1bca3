import polars as pl
import pytest

from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import judge

HEALTHY_DAY = {
    **dict.fromkeys(QUANTITY_NAMES, 0.0),
    "eg": 1000.0,
    "gaag": 950.0,
    "sh": 20.0,
    "ruh": 4.0,
    "cexmsg": 144.0,
}


@pytest.fixture(scope="session")
def network():
    return TrustNetwork(SHIPPED_BUNDLE / "trust")


@pytest.fixture
def day(network):
    """The judged row of a healthy day with some changes."""
    return lambda **changes: judge(pl.DataFrame([HEALTHY_DAY | changes]), network).row(
        0, named=True
    )


@pytest.fixture
def only(network):
    """The judged row of a record that holds nothing else."""
    return lambda **known: judge(pl.DataFrame([known]), network).row(0, named=True)
