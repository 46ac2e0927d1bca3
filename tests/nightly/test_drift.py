import polars as pl
import pytest

from dertrust.core.metrics import METRIC_NAMES
from dertrust.pipeline.nightly.drift import drift


@pytest.fixture
def rows(rng):
    def make(count, productivity=0.9, abstaining=0.02, layouts=("a", "b")):
        frame = pl.DataFrame({name: rng.normal(0.9, 0.08, count) for name in METRIC_NAMES})
        return frame.with_columns(
            pl.col("productivity") + productivity - 0.9,
            kind=pl.lit("document"),
            abstained=pl.when(pl.Series(rng.random(count) < abstaining)).then(pl.lit("{}")),
            layout=pl.Series(rng.choice(layouts, count)),
        )

    return make


@pytest.mark.parametrize("count", [200, 100_000])
def test_a_small_shift_is_no_drift_and_a_large_one_is_whatever_the_sample(rows, count):
    assert drift(rows(count, productivity=0.89, abstaining=0.03), rows(count)) == []
    found = drift(rows(count, 0.7, 0.4, ("a", "new")), rows(count))
    effects = {each.subject: each.effect for each in found}
    expected = {"productivity": -2.5, "layouts": 1.57, "abstentions": 1.09}
    assert effects == pytest.approx(expected, abs=0.3)


def test_free_prose_whose_layouts_are_always_new_does_not_drift(rows):
    def prose(first):
        return rows(100).with_columns(layout=pl.int_range(first, first + 100).cast(pl.String))

    assert drift(prose(100), prose(0)) == []


def test_a_handful_of_records_shows_nothing(rows):
    assert drift(rows(5, 0.1, 1.0), rows(500)) == []
