"""The stored rows that a summary draws on, read so that they are never all in memory."""

from collections.abc import Collection, Iterator

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA
from dertrust.fleet.file import Fleet
from dertrust.store.shares import in_shares
from dertrust.store.store import STORED_SCHEMA, Store

# An effect size is known well enough from so many.
_MOST_EARLIER_ROWS = 100_000

q = pl.col

_FOR_STANDING = (
    *(name for name in RECORD_SCHEMA if name not in ("evidence", "notes", "abstained", "layout")),
    *("trust", "verdict", "day", "kind", "key", "run"),
)
# What the expectations and the drift need, in about a hundred bytes a row.
_FOR_CHECKS = (
    q(*QUANTITY_NAMES, *METRIC_NAMES, "trust").cast(pl.Float32),
    q("verdict", "kind").cast(pl.Categorical),
    q("low_resource", "day"),
    q("key").hash(),
    pl.when(q("layout").is_not_null()).then(q("layout").hash()),
    pl.when(q("abstained").is_not_null()).then(True).alias("abstained"),
)
_CHECKED = STORED_SCHEMA.to_frame().select(_FOR_CHECKS).columns


class Recent:
    """Of `partitions`, the night's own rows and the earlier ones that are recent."""

    def __init__(
        self, store: Store, partitions: Collection[str], is_new: pl.Expr, is_recent: pl.Expr
    ) -> None:
        self._store, self._partitions = store, partitions
        self.is_new, self._is_earlier = is_new, is_recent & ~is_new
        self.new_count = self._earlier_count = 0
        for piece in self._pieces(["day", "run"]):
            self.new_count += piece.filter(is_new).height
            self._earlier_count += piece.filter(self._is_earlier).height

    def batch(self) -> pl.DataFrame:
        return self._for_checks(self.is_new)

    def earlier(self) -> pl.DataFrame:
        """All the earlier rows, or an even sample of them."""
        one_in = self._earlier_count // _MOST_EARLIER_ROWS + 1
        return self._for_checks(self._is_earlier & (q("key").hash() % one_in == 0))

    def by_ders(self, fleet: Fleet | None) -> Iterator[tuple[pl.Expr, pl.DataFrame]]:
        """Shares of the DERs, each as a test of `der_id` and with all the rows of its DERs."""
        wanted = (self.is_new | self._is_earlier) & q("der_id").is_not_null()
        pieces = (piece.filter(wanted) for piece in self._pieces(_FOR_STANDING))
        named = (fleet.identify(piece) if fleet else piece for piece in pieces)
        return in_shares(named, "der_id", self.new_count + self._earlier_count)

    def _for_checks(self, wanted: pl.Expr) -> pl.DataFrame:
        pieces = self._pieces([*_CHECKED, "run"])
        return pl.concat(piece.filter(wanted).select(_FOR_CHECKS) for piece in pieces)

    def _pieces(self, columns: Collection[str]) -> Iterator[pl.DataFrame]:
        yield STORED_SCHEMA.to_frame().select(columns)
        yield from self._store.scores.pieces(self._partitions, list(columns))
