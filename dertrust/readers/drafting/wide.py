"""Files with a column for each DER: which columns those are, and what each DER is called."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import polars as pl

from dertrust.errors import RefusedError
from dertrust.fleet.layout import DER_PLACEHOLDER, Signal
from dertrust.fleet.signals import OUTPUT_SIGNALS
from dertrust.parsing.units import READING_UNITS, split_label
from dertrust.readers.drafting.draft import Draft, listed
from dertrust.readers.drafting.values import Column
from dertrust.readers.drafting.vocabulary import (
    DEVICE,
    SITE,
    TOTAL,
    common_start,
    names_a_unit,
    plain_words,
    says,
)
from dertrust.readers.telemetry.load.readings import columns_by_der, without_unit

ByDer = dict[str, Column]

# A plant's meter differs from the sum of its units by less than this.
_METER_ERROR = 0.1
_PIECES = re.compile(r"\([^()]*\)|[^\W_]+|[\W_]")


def families(columns: list[Column]) -> Iterator[ByDer]:
    """Sets of columns that could each be one signal of several DERs, the widest sets first."""
    named = [column for column in columns if names_a_unit(column.words)]
    for group in _groups(named, lambda column: column.meaning.penalty):
        yield from _as_family(group, by_number=False)
    for group in _groups(columns, lambda column: re.sub(r"\d+", "0", column.words)):
        yield from _as_family(group, by_number=True)
    for group in _groups(named, lambda column: column.meaning.rank):
        yield from _as_family(group, by_number=False)


def of_ders(columns: list[Column], ders: list[str]) -> ByDer:
    """For each DER the first column that bears its name. Nothing, unless all have one."""
    found = {}
    for der in ders:
        words = f" {plain_words(der)} "
        found[der] = [each for each in columns if words in f" {plain_words(each.label)} "]
    return {der: own[0] for der, own in found.items()} if all(found.values()) else {}


def place_of(draft: Draft, signal: str, columns: ByDer) -> dict[str, Any]:
    """The keys of a signal that say where it stands."""
    first = next(iter(columns.values()))
    for tag in first.where:
        tags = [column.label for column in columns.values()]
        return {"column": first.name, "where": {tag: tags if len(tags) > 1 else tags[0]}}
    if "" in columns:
        return {"column": first.name}
    by_der = {der: column.name for der, column in columns.items()}
    listed_columns = by_der
    if len({column.unit for column in columns.values()} - {None}) > 1:
        # A name that includes its unit would let the source's one `unit` overrule that.
        listed_columns = {der: without_unit(signal, name) for der, name in by_der.items()}
    # A pattern also finds the DERs that later files add.
    pattern = DER_PLACEHOLDER.join(first.name.split(next(iter(columns)), 1))
    try:
        fitting = columns_by_der(draft.table, signal, Signal(columns=pattern))
    except RefusedError, ValueError:
        return {"columns": listed_columns}
    times = draft.entry["time"]["column"]
    fitting = {
        der: name
        for der, name in fitting.items()
        if name not in ([times] if isinstance(times, str) else times)
    }
    if signal in OUTPUT_SIGNALS:
        known = {column.name for column in draft.columns if column.meaning.kind == "other"}
        if left := [name for name in fitting.values() if name in known]:
            draft.notes.append(f"{signal}: by their names, {listed(left)} are no DERs.")
    return {"columns": pattern if fitting == by_der else listed_columns}


def _groups(columns: list[Column], key: Callable[[Column], Hashable]) -> list[list[Column]]:
    groups = defaultdict(list)
    for column in columns:
        groups[key(column)].append(column)
    return [group for group in groups.values() if len(group) > 1]


def _as_family(group: list[Column], by_number: bool) -> Iterator[ByDer]:
    largest = max(group, key=lambda column: column.size)
    parts = [column for column in group if column is not largest]
    if len(parts) > 1 and _is_sum_of(largest, parts):
        group = parts
    names = _own_parts([column.label for column in group])
    if by_number and len({column.words for column in group}) == 1 and not names[0]:
        # One header is repeated for each DER, and only their order tells them apart.
        names = [f"DER {number}" for number in range(1, len(group) + 1)]
    is_named = by_number or all(names_a_unit(plain_words(name)) for name in names)
    if is_named and all(names) and len(set(names)) == len(names):
        yield dict(zip(names, group, strict=True))


def _is_sum_of(total: Column, parts: list[Column]) -> bool:
    """Whether `total` is the sum of `parts`. They are compared row by row, since one array may
    well be as large as all the others together."""
    rows = (
        pl.concat(part.readings for part in parts).group_by("series", "wall").agg(pl.sum("value"))
    )
    rows = rows.join(total.readings, on=["series", "wall"], suffix="_total").filter(
        pl.col("value") > 0
    )
    error = rows.select((pl.col("value_total") / pl.col("value") - 1).abs().median()).item()
    is_meter = [says(f"{TOTAL}|meter", column.words) for column in (total, *parts)]
    return error is not None and error < (_METER_ERROR if is_meter[0] > all(is_meter) else 1e-3)


def _own_parts(labels: list[str]) -> list[str]:
    """What is left of each label without the words that all begin and end with, and its unit."""
    pieces = [_PIECES.findall(split_label(label, READING_UNITS)[0]) for label in labels]
    start = len(common_start(pieces))
    stop = len(common_start([each[start:][::-1] for each in pieces]))
    # The name in `Inverter 1` is more than its number.
    before = "".join(pieces[0][max(start - 2, 0) : start])
    if says(rf"{DEVICE}|{SITE}|^(pv|t)$", plain_words(before)):
        start = max(start - 2, 0)
    own = ["".join(each[start : len(each) - stop]).strip(" _-") for each in pieces]
    # The name ends with its number in `inv1_ac_power__315`, and in `2100070361 SB 4000TL-20`.
    short = [re.split(r"(?<=\d)[\W_]", name)[0] for name in own]
    has_more = any(re.search(r"(?i)power|energ|^\d{6,} ", name) for name in own)
    return short if has_more and len(set(short)) == len(own) else own
