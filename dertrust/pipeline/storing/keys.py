"""What makes two accounts speak of the same record."""

from collections import Counter

import polars as pl

from dertrust.core.periods import ENDS, IS_DATED, LAST_DAY, from_iso
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.store.ledger import digest

_START, _END = (from_iso(pl.col(name)) for name in ENDS)

# An undated record counts on the day of its file.
DAY = pl.coalesce(LAST_DAY, pl.from_epoch(pl.col("received").cast(pl.Int64)).dt.date())
FIRST_DAY = pl.coalesce(_START.dt.date(), "day")
# The lookup and the model read the same documents, so `--reader slm` makes no second record.
KIND = pl.col("reader").replace({"lookup": "document", "slm": "document"})
IS_IDENTIFIED = pl.col("der_id").is_not_null() & IS_DATED


def identified_keys(rows: pl.DataFrame) -> pl.Series:
    """The keys of rows that name their DER and period."""
    return _digests(rows.select(_identity()).to_series())


class KeyMaker:
    """Keys for the rows of some files, which may come in several batches.

    Where the DER or the period is unknown, the file's path stands in for it. Where the period is,
    so does the content: tonight's file is then told from last night's at the same path. Rows that
    are still alike are numbered.
    """

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def keys(self, rows: pl.DataFrame) -> pl.Series:
        """`rows` also has its file's `path`, and `origin`, which changes with the file's bytes."""
        # A table's rows go by their figures, so that a table may grow or be sorted anew.
        figures = pl.struct(*QUANTITY_NAMES).struct.json_encode()
        content = pl.when(pl.col("row").is_null()).then("origin").otherwise(figures)
        stand_in = pl.concat_str("path", pl.when(~IS_DATED).then(content).fill_null(""))
        identified = rows.select(IS_IDENTIFIED).to_series()
        keys = identified_keys(rows)
        if identified.all():
            return keys
        names = _digests(rows.filter(~identified).select(_identity() + stand_in).to_series())
        return keys.scatter((~identified).arg_true(), [self._numbered(name) for name in names])

    def _numbered(self, name: str) -> str:
        self._seen[name] += 1
        return digest(f"{name}{self._seen[name]}")


def _identity() -> pl.Expr:
    moments = (moment.dt.epoch("s").cast(pl.String).fill_null("") for moment in (_START, _END))
    return pl.concat_str(KIND, *moments, pl.col("der_id").fill_null(""), separator="\n")


def _digests(texts: pl.Series) -> pl.Series:
    return pl.Series("key", [digest(text) for text in texts.to_list()], pl.String)
