"""Fills in each record's DER, type and period: from its text, else from its file's name."""

import polars as pl

from dertrust.readers.text import identity
from dertrust.readers.text.periods import PERIOD_COLUMNS, period_in_file_name, periods


def with_identity(records: pl.DataFrame) -> pl.DataFrame:
    """Fill what was not given from the text, and then from the file's name."""
    who = pl.col("who")
    named = identity.der_id(who, pl.col("marked"), pl.col("reader") == "lookup")
    records = records.with_columns(der_id=pl.coalesce("der_id", "name", named)).with_columns(
        text_type=identity.der_type(who, pl.col("der_id"))
    )
    hours = records.select(pl.sum_horizontal("sh", "foh", "ruh")).to_series()
    records = _with_period(records, periods(records["when"], hours))
    typed = records.with_columns(der_type=pl.coalesce("der_type", "text_type"))
    return with_file_identity(typed.drop("marked"))


def with_file_identity(records: pl.DataFrame) -> pl.DataFrame:
    """Take what a record lacks of its DER, type and period from the name of its `source`."""
    lacking = pl.any_horizontal(pl.col("der_id", "der_type", "period_start").is_null())
    source = pl.when(lacking).then(pl.col("source"))
    stems = records.select(identity.file_stem(source)).to_series()
    period = period_in_file_name(stems)
    hours = records.select(pl.sum_horizontal("sh", "foh", "ruh")).to_series()
    # A month's report in a file named for its day of arrival does not cover that day.
    fits = pl.lit(hours) <= pl.col("period_hours") + 1
    period = period.select(pl.when(fits).then(pl.col(PERIOD_COLUMNS[:2])), period_hours=None)
    return _with_period(records, period).with_columns(
        der_id=pl.coalesce("der_id", identity.der_id_in_file_name(source)),
        der_type=pl.coalesce("der_type", identity.der_type(pl.lit(stems), pl.col("der_id"))),
    )


def _with_period(records: pl.DataFrame, fallback: pl.DataFrame) -> pl.DataFrame:
    missing = pl.col("period_start").is_null()
    return records.with_columns(
        pl.when(missing).then(pl.lit(fallback[name])).otherwise(name).alias(name)
        for name in PERIOD_COLUMNS
    )
