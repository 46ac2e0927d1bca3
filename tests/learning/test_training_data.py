import numpy as np
import polars as pl
import pytest

from dertrust.core.metrics import with_metrics
from dertrust.learning.validation import document_failures, overlap_failures, unit_failures
from dertrust.synthetic.documents import varied_documents
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import with_logs

FIRST_ROW = pl.int_range(pl.len()) == 0


@pytest.fixture(scope="module")
def units():
    rng = np.random.default_rng(3)
    return with_metrics(with_logs(fleet_units(300, rng), "json", rng))


def first_row(column, value):
    spoilt = pl.when(FIRST_ROW).then(value).otherwise(pl.col(column)).alias(column)
    return lambda table: table.with_columns(spoilt)


def test_generated_data_meets_every_expectation(units, rng):
    assert unit_failures(units) == []
    assert document_failures(varied_documents(200, rng)) == []
    assert overlap_failures({"train": units.head(200), "test": units.tail(100)}) == []


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda table: table.drop("foh"), "expect_column_to_exist on foh"),
        (lambda table: table.clear(), "expect_table_row_count_to_be_between"),
        (lambda table: table.cast({"eg": pl.String}), "expect_column_values_to_be_of_type on eg"),
        (first_row("text", None), "expect_column_values_to_not_be_null on text"),
        (first_row("sh", float("nan")), "expect_column_values_to_not_be_null on sh"),
        (first_row("fug", -1.0), "expect_column_values_to_be_between on fug"),
        (first_row("eg", float("inf")), "expect_column_values_to_be_between on eg"),
        (first_row("reliability", 0.123), "reliability_error (labels follow the formulas)"),
        (lambda table: table.filter(condition="healthy"), "classes are balanced"),
        (lambda table: table.filter(der_type="wind"), "distinct_values_to_equal_set on der_type"),
    ],
)
def test_bad_units_name_the_expectation_that_they_fail(units, spoil, named):
    assert named in "\n".join(unit_failures(spoil(units)))


def test_a_document_may_lack_a_quantity_but_not_hold_a_negative_one(rng):
    documents = varied_documents(50, rng)
    assert document_failures(first_row("eg", None)(documents)) == []
    (failure,) = document_failures(first_row("eg", -5.0)(documents))
    assert failure.startswith("expect_column_values_to_be_between on eg: 1 of 50 rows")


def test_a_log_in_two_splits_is_found(units):
    (failure,) = overlap_failures({"train": units.head(200), "test": units.tail(101)})
    assert "splits share no log" in failure
