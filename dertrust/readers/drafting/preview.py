"""Reads the samples as `dertrust score` would with the drafted entry, and shows the days."""

import logging
from collections.abc import Iterator

import polars as pl

from dertrust.errors import UsageError
from dertrust.fleet.file import load_fleet
from dertrust.readers.drafting.draft import Draft
from dertrust.readers.telemetry.records import daily_records

_MOST_DERS, _MOST_DAYS, _MOST_REFUSALS = 6, 5, 3

q = pl.col


def preview(draft: Draft, joined: list[Draft]) -> Iterator[str]:
    try:
        (source,) = load_fleet({"sources": [draft.entry]}).sources
    except UsageError as error:
        yield f"It does not score yet: {str(error).removeprefix('fleet: sources.0')[1:].strip()}"
        return
    files = {s.file.source: s.file for each in (draft, *joined) for s in each.samples}
    files = {path: file for path, file in files.items() if source.claims(path)}
    # Which sheets are passed over is for scoring to tell.
    logging.disable(logging.INFO)
    try:
        read = daily_records(source, list(files.values()))
    finally:
        logging.disable(logging.NOTSET)
    for refusal in read.refusals[:_MOST_REFUSALS]:
        yield f"It would refuse {refusal}"
    if read.records.height:
        is_all = all(files.get(path) is file for path, file in draft.files.items())
        yield from _days(read.records, is_all, "gaag" if source.output_signal else "sh")


def _days(records: pl.DataFrame, is_all: bool, quantity: str) -> Iterator[str]:
    records = records.with_columns(day=q("period_start").dt.strftime("%F"))
    ders, days = records["der_id"].unique().sort(), records["day"].unique().sort()
    shown = "kWh" if quantity == "gaag" else "service hours"
    yield (
        f"Preview{'' if is_all else ' of a sample'}: {_counted(ders.len(), 'DER')}, "
        f"{_counted(days.len(), 'day')} from {days[0]} to {days[-1]}. In {shown}:"
    )
    records = records.filter(q("der_id").is_in(ders.head(_MOST_DERS).implode()))
    # The first days that are whole, for as many of these DERs as can be.
    whole = records.group_by("day").agg(
        whole=(q("coverage").fill_null(1) > 0.9).sum(), runs=q(quantity).sum() > 0
    )
    chosen = (
        whole.sort("runs", "whole", "day", descending=[True, True, False])["day"]
        .head(_MOST_DAYS)
        .sort()
    )
    values = {(der, day): value for der, day, value in records["der_id", "day", quantity].rows()}
    lines = [["", *chosen]]
    for der in ders.head(_MOST_DERS):
        cells = (values.get((der, day)) for day in chosen)
        lines.append([der, *("-" if value is None else f"{value:,.1f}" for value in cells)])
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    for name, *figures in lines:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, figures, widths, strict=True)])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
