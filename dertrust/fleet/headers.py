"""Recognises interval readings and event logs by their columns, with no fleet entry to go by."""

import re

import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.errors import RefusedError
from dertrust.files.table import Table
from dertrust.fleet.signals import WEATHER_SIGNALS
from dertrust.parsing.dates import DAY_IN_CELL
from dertrust.parsing.numbers import as_text, parse_numbers, without_spacing
from dertrust.parsing.timestamps import joined_stamps, parse_times
from dertrust.parsing.units import READING_UNITS, split_cells, unit_factors

INSPECT_HINT = (
    "telemetry or an event log that no fleet entry describes; run `dertrust inspect FILE` for an "
    "entry, and pass the fleet file with --fleet"
)

# Words in a header, in the languages that exports most often use. The first role to fit wins.
HEADER_WORDS = {
    "expected": r"expect|potential|possible|theor|predict|forecast|modell?ed|psble"
    r"|erwart|attes[ao]",
    "power_limit": r"limit|set ?point|curtail",
    "wind_speed": r"wind ?(speed|spd|geschw)|^wind (m s|km h)|\bws\b|\bwspd"
    r"|vento|viento|vitesse",
    "irradiance": r"irrad|\b(poa|ghi|gti)\b|strahlung|radiaci|irragg|insolation",
    "energy": r"energ|yield|ertrag|rendiment|wh\b|wh ?out|counter|z(ä|ae)hler",
    "power": r"(\b|active|ac)power|potenza|potencia|leistung|puissance|vermogen"
    r"|\bpwr\b|\bp ?(ac|avg)?\b|\b[km]?w\b",
    "duration": r"durat|dauer|dur[ée]e|duraci|elapsed",
    "category": r"categor|kategorie|\biec\b",
    "code": r"\bcode\b|event|alarm|\bstat(us|e|o)\b|fault",
    "der_id": r"turbine|inverter|serial|\bserie\b|device|dispositivo|asset|\bder\b|\bunit\b|wtg"
    r"|plant|system|\bsite|(?<!gr)id\b|\bname\b|anlage",
}
SIGNAL_ROLES = ("expected", "wind_speed", "irradiance", "energy", "power")

_SAMPLE_ROWS = 20_000
_DATED = rf"^\W*(\w+,? )?{DAY_IN_CELL}([T_, ]+\d.{{0,40}})?\W*$"
_CLOCK = r"^\s*\d{1,2}:\d\d(:\d\d)?\s*([AaPp][Mm])?\s*$"
_TIME_WORDS = r"(?i)time|date|epoch|stamp|\bts\b"
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
_MIN_TIMES = 4
_MIN_UNNAMED_TIMES = 12


def looks_like_telemetry(table: Table) -> bool:
    """Rows that follow each other in time and hold readings or events, and not periods' totals."""
    columns = time_columns(table)
    if not columns:
        return False
    times = sample_times(table, columns[0])["wall"].drop_nulls().unique().sort()
    if times.len() < _MIN_TIMES:
        return any(re.search(r"\biec\b", words_of(table, name)) for name in table.cells.columns)
    step = times.diff().drop_nulls().sort()[(times.len() - 1) // 2]
    roles = {role_of(table, column) for column in table.cells.columns}
    has_signal = not roles.isdisjoint(SIGNAL_ROLES)
    numeric = [role_of(table, name) for name in table.cells.columns if holds_numbers(table, name)]
    if step >= DAY - HOUR:
        # One row a day with many figures is a table of reports, unless all are meters and weather.
        metered = set(numeric) <= set(SIGNAL_ROLES) and not roles.isdisjoint(WEATHER_SIGNALS)
        is_brief = len(numeric) < 5 or metered
        return "category" in roles or (has_signal and step <= DAY + HOUR and is_brief)
    is_long = times.len() >= _MIN_UNNAMED_TIMES and times[-1] - times[0] >= HOUR
    return has_signal or "category" in roles or (is_long and (bool(numeric) or "code" in roles))


def header_of(table: Table, column: str) -> str:
    return " ".join(dict.fromkeys((column, *table.headers.get(column, ()))))


def words_of(table: Table, column: str) -> str:
    """A header in lower case, with `TotWhOut` and `Ws_avg` taken apart."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header_of(table, column))
    return re.sub(r"[\W_]+", " ", spaced).lower()


def role_of(table: Table, column: str) -> str | None:
    words = words_of(table, column)
    return next((role for role, found in HEADER_WORDS.items() if re.search(found, words)), None)


def holds_numbers(table: Table, column: str) -> bool:
    cells = _texts(table, column).head(2000)
    cells = cells.filter(cells.str.contains(r"\d"))
    if cells.cast(pl.Float64, strict=False).count() > cells.len() / 2:
        return True
    figures, units = split_cells(cells)
    figures = figures.filter(units.is_null() | unit_factors(units, READING_UNITS).is_not_null())
    return parse_numbers(without_spacing(figures), ".").count() > cells.len() / 2


def time_columns(table: Table) -> list[tuple[str, ...]]:
    """The columns of timestamps. A date and the time of day beside it count as one."""

    def mostly(column: str, pattern: str) -> bool:
        cells = _texts(table, column).head(50)
        cells = cells.filter(cells.str.contains(r"\d"))
        return bool(cells.str.contains(pattern).sum() > cells.len() / 2)

    names = table.cells.columns
    found: list[tuple[str, ...]] = []
    for column, following in zip(names, [*names[1:], None], strict=True):
        is_number = re.search(_TIME_WORDS, column) and mostly(column, r"^\d{8,14}(\.0)?$")
        if is_number or mostly(column, _DATED):
            has_clock = following and mostly(following, _CLOCK) and not mostly(column, r":\d\d")
            found.append((column, following) if following and has_clock else (column,))
    parts = tuple(name for part in _TIME_PARTS for name in names if name.lower() == part)
    return found or ([parts] if len(parts) > 3 else [])


def sample_texts(table: Table, columns: tuple[str, ...]) -> pl.Series:
    return as_text(joined_stamps([table.cells[name].head(_SAMPLE_ROWS) for name in columns]))


def sample_times(table: Table, columns: tuple[str, ...]) -> pl.DataFrame:
    """The first rows' times, read day-first where they could be either; none if unreadable."""
    try:
        return parse_times(sample_texts(table, columns), None, "day-first")[0]
    except RefusedError:
        return pl.DataFrame(schema={"wall": pl.Int64, "offset": pl.Int64})


def _texts(table: Table, column: str) -> pl.Series:
    return as_text(table.cells[column].head(_SAMPLE_ROWS).drop_nulls())
