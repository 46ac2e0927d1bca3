"""What makes two rows the same record, and where a record is filed."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from datetime import date

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES

UNDATED = "undated"


def _local_time(name: str) -> pl.Expr:
    text = pl.col(name)
    return pl.coalesce(
        text.str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False),
        text.str.head(10).str.to_datetime("%Y-%m-%d", strict=False),
    )


_START, _END = _local_time("period_start"), _local_time("period_end")
_LAST_DAY = pl.max_horizontal(_START, _END - pl.duration(seconds=1)).dt.date()

# An undated record counts on the day of its file.
DAY = pl.coalesce(_LAST_DAY, pl.from_epoch(pl.col("received").cast(pl.Int64)).dt.date())
START_DAY = _START.dt.date()
FIRST_DAY = pl.coalesce(START_DAY, pl.col("day"))
PARTITION = _LAST_DAY.dt.strftime("%Y-%m").fill_null(UNDATED)
# The lookup and the model read the same documents, so `--reader slm` makes no second record.
KIND = pl.col("reader").replace({"lookup": "document", "slm": "document"})
IS_IDENTIFIED = pl.col("der_id").is_not_null() & _LAST_DAY.is_not_null()


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def month_of(day: date) -> str:
    return f"{day.year:04d}-{day.month:02d}"


def months_between(partitions: Iterable[str], first: date, last: date) -> frozenset[str]:
    return frozenset(name for name in partitions if month_of(first) <= name <= month_of(last))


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
        stand_in = pl.concat_str("path", pl.when(_LAST_DAY.is_null()).then(content).fill_null(""))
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
    # Offsets are left out: one vendor's export writes them and its correction may not.
    moments = (moment.dt.epoch("s").cast(pl.String).fill_null("") for moment in (_START, _END))
    return pl.concat_str(KIND, *moments, pl.col("der_id").fill_null(""), separator="\n")


def _digests(texts: pl.Series) -> pl.Series:
    # Polars' own hash may change with its version, and a key must not.
    return pl.Series("key", [digest(text) for text in texts.to_list()], pl.String)
