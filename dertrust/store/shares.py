"""Stored rows in shares that each hold all the rows of their DERs, and fit in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

ROWS_AT_ONCE = 50_000


def in_shares(
    pieces: Iterable[pl.DataFrame], by: str, row_count: int
) -> Iterator[tuple[pl.Expr, pl.DataFrame]]:
    """Each share as a test of the column `by`, and with the rows that pass it.

    The pieces, of which there must be one at least, are dealt out to scratch files, so that the
    store is read only once.
    """
    shares = row_count // ROWS_AT_ONCE + 1
    share = pl.col(by).hash() % shares
    with TemporaryDirectory() as scratch:
        for index, piece in enumerate(pieces):
            nothing = piece.clear()
            for (number,), group in piece.group_by(share.alias("share")):
                group.write_ipc(f"{scratch}/{number}-{index:06d}", compression="lz4")
        for number in range(shares):
            files = sorted(Path(scratch).glob(f"{number}-*"))
            yield share == number, pl.concat([nothing, *map(pl.read_ipc, files)], rechunk=True)
