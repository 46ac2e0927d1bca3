"""The columns that tell a table's rows apart: the DER's name, its site, and the signal's tag."""

from itertools import permutations

import polars as pl

from dertrust.files.table import Table
from dertrust.parsing.numbers import as_text
from dertrust.parsing.units import READING_UNITS, find_unit
from dertrust.readers.drafting.draft import Draft
from dertrust.readers.drafting.vocabulary import (
    DEVICE,
    NAME,
    NUMBER,
    SERIAL,
    SITE,
    meaning_of,
    plain_words,
    says,
)

_OF_A_NAME = "|".join((DEVICE, SERIAL, SITE, NAME, NUMBER))
_FILLERS = r"^(wind|pv|solar|d[aeiu]|del|of|l|code|entity|sensor)$"
_MOST_TAGS = 500
_MOST_TRIED_IN_PAIRS = 6


def tag_column(table: Table, labels: list[str]) -> str | None:
    """In a file with a row per signal, which of the columns of text says what signal it is."""
    for name in labels:
        tags = as_text(table.cells[name].drop_nulls().unique())
        if tags.len() <= min(_MOST_TAGS, table.cells.height / 4) and _is_filled(table.cells[name]):
            tags = tags.filter([not find_unit(tag, READING_UNITS) for tag in tags])
            kinds = {meaning_of(plain_words(tag)).kind for tag in tags}
            if kinds & {"power", "energy", "light", "wind_speed"} or {"output", "other"} <= kinds:
                return name
    return None


def is_named_as_a_name(column: str) -> bool:
    """As `Wind turbine name` and `Numero di serie` are, but not `Inverter status`."""
    words = plain_words(column)
    is_named = says(_OF_A_NAME, words) and not says(r"^(no|nr|number)$", words)
    return is_named and all(says(f"{_OF_A_NAME}|{_FILLERS}", word) for word in words.split())


def name_columns(
    draft: Draft, names: list[str], numeric: list[str], tag: str | None
) -> dict[str, str]:
    """`der_id` and `site`: those that tell apart the rows of one time, else by their headers."""
    cells = draft.table.cells.select(~pl.selectors.nested())
    moment = draft.times.select(pl.struct("origin", "wall").hash()).to_series()
    found = [name for name in names if name in cells and _could_name(cells[name], name in numeric)]
    different = {name: cells[name].n_unique() for name in found}
    unlike_rows = pl.DataFrame({"moment": moment, "cells": cells.hash_rows()}).n_unique()

    def tell_apart(*by: str) -> bool:
        keys = [cells[name] for name in filter(None, (tag, *by))]
        return (
            pl.DataFrame({str(n): key for n, key in enumerate([moment, *keys])}).n_unique()
            > 0.9 * unlike_rows
        )

    def is_site(name: str) -> bool:
        return says(SITE, plain_words(name)) and not says(DEVICE, plain_words(name))

    def merit(name: str) -> tuple[bool, ...]:
        return different[name] > 1, not is_site(name), is_named_as_a_name(name), name not in numeric

    def is_name(name: str) -> bool:
        # A logger's number 0, in every row, is no name.
        is_telling = (
            name not in numeric
            or different[name] > 1
            or says(f"{NAME}|{SERIAL}", plain_words(name))
        )
        return is_telling and is_named_as_a_name(name)

    found.sort(key=merit, reverse=True)
    chosen = list(filter(is_name, found))
    # Several messages of a log may share their time, too.
    has_readings = any(meaning_of(plain_words(name)).kind != "other" for name in numeric)
    if has_readings and not tell_apart():
        if telling := list(filter(tell_apart, found)):
            chosen = telling[:1] + [name for name in chosen if is_site(name)]
        else:
            for der, site in permutations(found[:_MOST_TRIED_IN_PAIRS], 2):
                if tell_apart(der, site):
                    return {"der_id": der, "site": site}
    sites = [n for n in chosen[1:] if is_site(n) and 1 < different[n] < different[chosen[0]]]
    return dict(zip(("der_id", "site"), chosen[:1] + sites, strict=False))


def _is_filled(cells: pl.Series) -> bool:
    return cells.null_count() <= cells.len() / 10


def _could_name(cells: pl.Series, is_numeric: bool) -> bool:
    if not _is_filled(cells) or cells.n_unique() > cells.len() / 2:
        return False
    if (
        is_numeric
        and meaning_of(plain_words(cells.name)).kind
        and not is_named_as_a_name(cells.name)
    ):
        return False
    different = as_text(cells.drop_nulls().unique())
    has_fractions = different.str.contains(r"^-?\d+[.,]\d*[1-9]\d*$").any()
    return not (has_fractions or all(find_unit(each, READING_UNITS) for each in different))
