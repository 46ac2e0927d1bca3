"""The columns of stored accounts, and the month under which each is filed."""

import polars as pl

from dertrust.core.counters import FOLDED_SCHEMA, SNAPSHOT_SCHEMA
from dertrust.core.periods import IS_DATED, MOMENT
from dertrust.core.records import ROW_SCHEMA, TO_LEARN_FROM

UNDATED = "undated"
# The `kind` and the `origin` of a record that is folded from the snapshots of a day counter.
COUNTER = "counter"

STORED_SCHEMA = pl.Schema(
    {
        **ROW_SCHEMA,
        # The last day of the period, or else the day of the file.
        "day": pl.Date(),
        # document, table, telemetry or counter.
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
# A record whose `eg` is learned, or that an annotation bears on, as it was read.
STORED_MEASURED_SCHEMA = pl.Schema({**STORED_SCHEMA, **TO_LEARN_FROM})
# An account that does not count as the record. If it is not `replaced`, it still stands, but a
# worse one counts.
ACCOUNT_SCHEMA = pl.Schema(
    {
        **STORED_MEASURED_SCHEMA,
        "replaced": pl.Datetime("us", "UTC"),
        "why_replaced": pl.String(),
        # Set on a record as users were shown it. That is only history, and is never settled.
        "shown": pl.Boolean(),
    }
)
_OF_FILE = ("day", "key", "origin", "place", "received", "misdated", "arrived")
STORED_SNAPSHOT_SCHEMA = pl.Schema(
    {**SNAPSHOT_SCHEMA, "path": pl.String(), **{name: STORED_SCHEMA[name] for name in _OF_FILE}}
)
STORED_FOLDED_SCHEMA = pl.Schema({**FOLDED_SCHEMA, **STORED_SNAPSHOT_SCHEMA})
# What an operator has said of a stretch of time, with a row for each DER.
ANNOTATION_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("id", "der_id"), pl.String()),
        # On the DER's own clock. The end is exclusive.
        **dict.fromkeys(("start", "end"), MOMENT),
        **dict.fromkeys(("cause", "note", "by"), pl.String()),
        "made": pl.Datetime("us", "UTC"),
        # Null while it is in force.
        "withdrawn": pl.Datetime("us", "UTC"),
        "withdrawn_by": pl.String(),
    }
)

# Such a record is computed from all its files at once, so none of them corrects another.
IS_COMPUTED = pl.col("kind").is_in(["telemetry", COUNTER])
WAS_SHOWN = pl.col("shown").is_not_null()
IS_LEARNED = pl.col("eg_low").is_not_null()
MONTH = pl.when(IS_DATED).then(pl.col("day").dt.strftime("%Y-%m")).fill_null(UNDATED)
