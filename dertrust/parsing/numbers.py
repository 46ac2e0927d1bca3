"""Columns of numbers as people write them. Whether 1.234 is about one or a thousand is decided by
the other cells, never guessed."""

from collections.abc import Iterable

import polars as pl

# Lower-case ways to say that a cell has no value.
MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "nan", "na", "n/a", "n.a.", "#n/a", "null", "none"}
    | {"nat", "unknown", "pending", "missing", "tbd", "tbc", "no data", "\\n"}
)

_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_EXPONENT = r"([eE][-+]?\d+)?"
_WITH_POINT = rf"^[-+]?(\d*\.\d+{_EXPONENT}|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?)$"
_WITH_COMMA = rf"^[-+]?(\d*,\d+{_EXPONENT}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?)$"


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def split_units(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`1.2 MWh` as `1.2` and `MWh`. A cell with no unit stays whole."""
    with_unit = r"^(.*\d)\s*(\p{L}[\p{L} ]*)\.?\s*$"
    return cells.str.replace(with_unit, "$1"), cells.str.extract(with_unit, 2).str.strip_chars()


def without_spacing(cells: pl.Series) -> pl.Series:
    """Without padding, and without the spaces and apostrophes that group thousands."""
    grouped = r"^[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d+)?$"
    cell = pl.first().str.strip_chars().str.strip_prefix("'").str.replace("−", "-", literal=True)
    # A leading zero records that the remaining mark can only be the decimal one.
    joined = cell.str.replace_all(r"[\s'’]", "").str.replace(r"\d", "0$0")
    tidy = pl.when(cell.str.contains(grouped)).then(joined).otherwise(cell)
    return cells.to_frame().select(tidy).to_series()


def ambiguous(cells: pl.Series) -> pl.Series:
    """Which cells are a number with either decimal mark."""
    return cells.str.contains(_AMBIGUOUS)


def decimal_marks(columns: Iterable[pl.Series]) -> set[str]:
    """The decimal marks that these cells show beyond doubt."""
    marks = set()
    for cells in columns:
        plain = cells.filter(~ambiguous(cells))
        for mark, pattern in ((".", _WITH_POINT), (",", _WITH_COMMA)):
            if plain.str.contains(pattern).any():
                marks.add(mark)
    return marks


def to_numbers(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Null where a cell is no number. `decimal_comma` settles only the ambiguous cells."""
    cell = pl.first()
    doubtful = cell.str.contains(_AMBIGUOUS)
    plain = (
        pl.when(cell.str.contains(_WITH_COMMA) & (~doubtful | decimal_comma))
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .when(cell.str.contains(_WITH_POINT))
        .then(cell.str.replace_all(",", "", literal=True))
        .otherwise(cell)
    )
    return finite(cells.to_frame().select(plain).to_series().cast(pl.Float64, strict=False))


def finite(numbers: pl.Series) -> pl.Series:
    sound = numbers.is_finite()
    return numbers if sound.all() else numbers.set(~sound.fill_null(False), None)
