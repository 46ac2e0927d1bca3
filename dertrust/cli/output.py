"""Rows on standard output: a table to read, JSON Lines, or CSV that is safe in a spreadsheet."""

import io
import shutil
import sys
from collections.abc import Iterable
from pathlib import PurePath

import polars as pl

from dertrust.cli.messages import show_progress, tell
from dertrust.core.escaping import ESCAPES
from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.records import SEVERITY
from dertrust.trust.wording import rounded_down

# Columns that hold JSON, which JSON Lines nests instead of quoting.
_JSON_COLUMNS = ("evidence", "abstained")
_ROWS_AT_A_TERMINAL = 50
_WIDEST_NAME = 40


def write_rows(batches: Iterable[pl.DataFrame], row_format: str) -> None:
    if row_format == "table":
        lines = [_table_cells(rows) for rows in batches if rows.height]
        if lines:
            _write(_table(pl.concat(lines)).encode())
        return
    for index, rows in enumerate(batches):
        _write(_json_lines(rows) if row_format == "jsonl" else _csv(rows, header=index == 0))


def _write(data: bytes) -> None:
    show_progress("")
    # UTF-8 whatever the locale. An unbuffered stream may take only a part at a time.
    unwritten = memoryview(data)
    sys.stdout.flush()
    while unwritten:
        unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    sys.stdout.buffer.flush()


def _json_lines(rows: pl.DataFrame) -> bytes:
    nested = [name for name in _JSON_COLUMNS if name in rows.columns]
    line = pl.concat_str(
        pl.struct(pl.exclude(nested)).struct.json_encode().str.strip_suffix("}"),
        *(part for name in nested for part in (pl.lit(f',"{name}":'), _or_null(name))),
        pl.lit("}"),
    )
    written = io.BytesIO()
    rows.select(line).write_csv(written, include_header=False, quote_style="never")
    return written.getvalue()


def _or_null(name: str) -> pl.Expr:
    return pl.col(name).fill_null("null")


def _csv(rows: pl.DataFrame, header: bool) -> bytes:
    # A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
    text = _escaped(pl.col(pl.String)).str.replace(r"^\s*[=+\-@]", "'$0")
    written = io.BytesIO()
    rows.with_columns(text).write_csv(written, include_header=header)
    return written.getvalue()


def _escaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(ESCAPES)


def _table_cells(rows: pl.DataFrame) -> pl.DataFrame:
    start, end = (pl.col(name).str.head(19) for name in ("period_start", "period_end"))
    last_day = (
        end.str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False) - pl.duration(seconds=1)
    ).dt.date()
    first, last = start.str.head(10), last_day.cast(pl.String)
    cells = {
        "DER": pl.col("der_id").str.head(_WIDEST_NAME),
        "period": pl.when(last > first).then(first + ".." + last).otherwise(first),
        "verdict": pl.col("verdict"),
        "trust": _as_decimal(rounded_down(pl.col("trust"))),
        **{name[:5]: _as_decimal((pl.col(name) * 100).round()) for name in METRIC_NAMES},
    }
    if "source" in rows.columns:
        names = {source: PurePath(source).name for source in rows["source"].drop_nulls().unique()}
        cells["source"] = pl.col("source").replace(names).str.tail(_WIDEST_NAME)
    return rows.select(
        *(_escaped(cell).fill_null("-").alias(name) for name, cell in cells.items()),
        reason=_escaped(pl.col("reason")).fill_null(""),
        rank=SEVERITY.fill_null(0),
        score=pl.col("trust"),
    )


def _as_decimal(hundredths: pl.Expr) -> pl.Expr:
    hundredths = hundredths.cast(pl.Int64, strict=False)
    return pl.format("{}.{}", hundredths // 100, (hundredths % 100).cast(pl.String).str.zfill(2))


def _table(cells: pl.DataFrame) -> str:
    cells = cells.sort("rank", "score", maintain_order=True).drop("rank", "score")
    at_terminal = sys.stdout.isatty()
    if at_terminal and cells.height > _ROWS_AT_A_TERMINAL:
        tell(
            f"The worst {_ROWS_AT_A_TERMINAL} of {cells.height:,} rows follow. "
            "For all of them, pipe the output or use --format csv."
        )
        cells = cells.head(_ROWS_AT_A_TERMINAL)
    cells = pl.concat([pl.DataFrame({name: [name] for name in cells.columns}), cells])
    columns = pl.exclude("reason")
    cells = cells.select(
        "reason",
        line=pl.concat_str(columns.str.pad_end(columns.str.len_chars().max()), separator="  "),
    )
    width = cells.select((pl.col("line") + pl.col("reason")).str.len_chars().max()).item() + 2
    too_wide = at_terminal and width > shutil.get_terminal_size().columns
    gap = "\n    " if too_wide else "  "
    return "".join(f"{line}{gap}{reason}\n" for reason, line in cells.iter_rows())
