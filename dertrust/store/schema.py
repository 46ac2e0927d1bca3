"""The columns of stored accounts, and the month under which each is filed."""

import polars as pl

from dertrust.core.periods import IS_DATED
from dertrust.core.records import ROW_SCHEMA, TO_LEARN_FROM

UNDATED = "undated"

STORED_SCHEMA = pl.Schema(
    {
        **ROW_SCHEMA,
        # The last day of the period, or else the day of the file.
        "day": pl.Date(),
        # document, table or telemetry.
        "kind": pl.String(),
        # Equal for all the accounts of one record.
        "key": pl.String(),
        # Names the version of the file that gave the account, or its telemetry source.
        "origin": pl.String(),
        # The folder of that file.
        "place": pl.String(),
        # The address in its From line, if it is an email, and the file system's date for it.
        "author": pl.String(),
        "modified": pl.Float64(),
        # When its sender first gave these figures, in seconds since the epoch. If that file had no
        # date, or one in the future, it is `misdated`, and only the run in which it `arrived`
        # shows how late it is.
        "received": pl.Float64(),
        "misdated": pl.Boolean(),
        "arrived": pl.String(),
        # The run and the commit that last changed what the record says, or replaced the account.
        "run": pl.String(),
        "generation": pl.Int64(),
        # If another account disagrees: which, and how to settle it.
        "dispute": pl.String(),
    }
)
# A record whose `eg` is learned, as it was read.
STORED_MEASURED_SCHEMA = pl.Schema({**STORED_SCHEMA, **TO_LEARN_FROM})
# An account that does not count. With neither of these set, it stands, but a worse one counts.
ACCOUNT_SCHEMA = pl.Schema(
    {**STORED_MEASURED_SCHEMA, "replaced": pl.Datetime("us", "UTC"), "why_replaced": pl.String()}
)

IS_LEARNED = pl.col("eg_low").is_not_null()
MONTH = pl.when(IS_DATED).then(pl.col("day").dt.strftime("%Y-%m")).fill_null(UNDATED)
