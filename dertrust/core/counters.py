"""The frames of a day counter, such as an inverter's `E-Today`: each reading, and each day."""

import polars as pl

from dertrust.core.records import RECORD_SCHEMA

SNAPSHOT_SCHEMA = pl.Schema(
    {
        **RECORD_SCHEMA,
        "row": pl.Int64(),
        # Its place among the snapshots of one text.
        "number": pl.Int64(),
        # Set for a cell of a `text` column, which has nothing to do with the cell above it.
        "stands_alone": pl.Boolean(),
        # Its file's date, if a store has taken it. A file may be written anew for each reading.
        "modified": pl.Float64(),
    }
)
# The snapshot that gave the day's last figure, and what the others add to it.
FOLDED_SCHEMA = pl.Schema(
    {
        **SNAPSHOT_SCHEMA,
        # Equal for the snapshots of one day.
        "key": pl.String(),
        "readings": pl.UInt32(),
        # In the counter's own unit: the day's total, and the last figure above 0 that it showed.
        **dict.fromkeys(("total", "last_shown"), pl.Float64()),
        # Whether it changed, was reset, or only kept an earlier day's total.
        **dict.fromkeys(("moved", "was_reset", "is_stale"), pl.Boolean()),
        # Whether it fell and hid some output, or fell too often to be one counter.
        **dict.fromkeys(("has_gap", "is_erratic"), pl.Boolean()),
        "is_whole": pl.Boolean(),
    }
)
