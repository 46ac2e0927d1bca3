import polars as pl
import pytest

from dertrust.core.metrics import METRIC_NAMES, with_metrics
from dertrust.core.quantities import QUANTITY_NAMES

WORKED = {
    "eg": 1000.0, "gaag": 800.0, "pug": 10.0, "mug": 20.0, "fug": 70.0, "foh": 20.0,
    "sh": 300.0, "ruh": 100.0, "eprrh": 20.0, "cexmsg": 980.0, "cuxmsg": 2.0,
}  # fmt: skip


def metrics_of(**changes):
    frame = pl.DataFrame([WORKED | changes], schema=dict.fromkeys(WORKED, pl.Float64))
    return with_metrics(frame).select(METRIC_NAMES).row(0)


def test_worked_numbers():
    assert metrics_of() == pytest.approx((0.9, 0.95, 0.8, 0.684, 0.98))


def test_factors_are_clamped_before_the_product():
    assert metrics_of(gaag=1200.0)[2:4] == pytest.approx((1.0, 0.855))


def test_a_denominator_of_zero_gives_null():
    assert metrics_of(eg=0.0, cexmsg=0.0, cuxmsg=0.0) == (None, 0.95, None, None, None)


def test_a_missing_quantity_nulls_only_the_metrics_that_need_it():
    assert metrics_of(ruh=None) == (0.9, None, 0.8, None, 0.98)


@pytest.fixture
def random_units(rng):
    return pl.DataFrame({name: rng.uniform(0, 1000, 2000) for name in QUANTITY_NAMES})


def test_metrics_are_bounded_and_free_of_scale(random_units):
    metrics = with_metrics(random_units).select(METRIC_NAMES).drop_nulls().to_numpy()
    scaled = with_metrics(random_units * 37.5).select(METRIC_NAMES).drop_nulls().to_numpy()
    assert metrics.min() >= 0
    assert metrics.max() <= 1
    assert scaled == pytest.approx(metrics)


@pytest.mark.parametrize("harm", ["pug", "mug", "fug", "eprrh", "cuxmsg"])
def test_more_harm_raises_no_metric(random_units, harm):
    before = with_metrics(random_units).select(METRIC_NAMES)
    after = with_metrics(random_units.with_columns(pl.col(harm) + 50)).select(METRIC_NAMES)
    assert (after - before).fill_null(0).to_numpy().max() <= 1e-12
