"""Drafts the fleet entry of an export, and asks about what the file does not show."""

import re
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import yaml

from dertrust.core.periods import DAY, HOUR
from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile
from dertrust.files.tables import Table, read_table
from dertrust.fleet import headers
from dertrust.fleet.headers import holds_numbers, role_of, sample_texts, words_of
from dertrust.fleet.layout import DER_PLACEHOLDER
from dertrust.fleet.signals import OUTPUT_SIGNALS, SIGNAL_UNITS, WEATHER_SIGNALS
from dertrust.fleet.states import CATEGORIES
from dertrust.parsing.dates import AmbiguousDatesError
from dertrust.parsing.numbers import as_text
from dertrust.parsing.timestamps import parse_times
from dertrust.parsing.units import split_cells, unit_in_header

UNDECIDED = "DECIDE"

# Columns that are about power, but are not what the unit delivered.
_SIDE_ISSUES = (
    r"\b(dc|min|max|std|dev|phs|phase|rated|nominal)\b|reactive|apparent|factor|consum|import"
    r"|deviation|minimum|maximum|wh in\b|capacity|\binput|\blos[st]|budget|specific|\bpeak|react\b"
)
_NAME_IN_TITLE = r"(?i)\b(turbine|inverter|device|unit|plant|system|name)\s*[:=]\s*(.+)"
_MOST_ALTERNATIVES = 6
_YAML_STYLE: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 200}


@dataclass
class Draft:
    entry: dict[str, Any] = field(default_factory=dict)
    # What the file does not show, each as a sentence that begins with its key.
    undecided: list[str] = field(default_factory=list)

    @property
    def has_output(self) -> bool:
        signals = (self.entry[name] for name in OUTPUT_SIGNALS if name in self.entry)
        return any(signal.get("column") != UNDECIDED for signal in signals)

    def as_yaml(self) -> str:
        lines = []
        for key, value in self.entry.items():
            # None writes the innermost mappings on one line.
            flow = None if isinstance(value, dict) and key != "events" else False
            text = yaml.safe_dump({key: value}, default_flow_style=flow, **_YAML_STYLE)
            lines += text.splitlines()
        return "".join(f"  {' ' if n else '-'} {line}\n" for n, line in enumerate(lines))


def draft_entry(file: InputFile) -> Draft:
    """Raises a `RefusedError` for a file that is no table with timestamps."""
    table = read_table(file)
    times = headers.time_columns(table)
    if not times:
        raise RefusedError("no column holds timestamps; logs and reports need no fleet entry")
    columns = [c for c in table.cells.columns if not any(c in time for time in times)]
    # The next file will have other numbers in its name.
    pattern = re.sub(r"\d[\d_. -]{2,}\d|[\[\]?]", "*", file.name)
    draft = Draft({"files": pattern, "der_type": UNDECIDED, "der_id": None})
    _draft_time(draft, table, times[0])
    _draft_signals(draft, table, columns)
    if not draft.has_output:
        _draft_events(draft, table, columns, times)
    _draft_der_id(draft, table, columns, times[0], file)
    _draft_der_type(draft, table, times[0])
    if draft.has_output and draft.entry.keys() & {"irradiance", "irradiation"}:
        draft.undecided.append(
            "rated_kw: add it if you know it, so that a unit that has always been weak shows."
        )
    return draft


def joined(drafts: list[Draft]) -> list[Draft]:
    """Beside one layout of readings, a weather file or an event log becomes part of its entry."""
    readings = [draft for draft in drafts if draft.has_output]
    if len(readings) != 1:
        return drafts
    return [draft for draft in drafts if draft.has_output or not _join(readings[0], draft)]


def _join(main: Draft, other: Draft) -> bool:
    wanted = ("events", *(WEATHER_SIGNALS if "events" not in other.entry else ()))
    parts = [name for name in wanted if name in other.entry and name not in main.entry]
    for name in parts:
        place = {"files": other.entry["files"], "time": dict(other.entry["time"])}
        if name == "events" and isinstance(der_id := other.entry.get("der_id"), dict):
            place["der_id"] = der_id
        main.entry[name] = place | other.entry[name]
        main.undecided += [
            question if question.startswith(name) else f"{name}.{question}"
            for question in other.undecided
            if question.startswith((name, "time.format", "time:"))
        ]
    return bool(parts)


def _draft_time(draft: Draft, table: Table, columns: tuple[str, ...]) -> None:
    time = draft.entry["time"] = {"column": columns[0] if len(columns) == 1 else list(columns)}
    try:
        cells = table.cells[columns[0]] if len(columns) == 1 else sample_texts(table, columns)
        parse_times(cells, None)
    except RefusedError as error:
        key = "time.format" if isinstance(error, AmbiguousDatesError) else "time"
        draft.undecided.append(f"{key}: {error}.")
    is_end = any(re.search(r"\bend(e|ing)?\b", words_of(table, column)) for column in columns)
    if is_end or sample_texts(table, columns).str.contains("[ T]24:00").any():
        time["marks"] = "end"
    if zone := re.search(r"(?i)time ?zone\W+(UTC|\w+/\w+)\s*$", "\n".join(table.title), re.M):
        time["zone"] = zone[1]
    else:
        draft.undecided.append(
            "time.zone: add the DER's zone, such as Europe/Paris; without it, days are the dates "
            "as written."
        )


def _draft_signals(draft: Draft, table: Table, columns: list[str]) -> None:
    found: dict[str, list[str]] = {}
    numeric = [column for column in columns if holds_numbers(table, column)]
    for column in numeric:
        signal = _signal_of(table, column, is_alone=len(numeric) == 1)
        if signal and not re.search(_SIDE_ISSUES, words_of(table, column)):
            found.setdefault(signal, []).append(column)
    outputs = [name for name in OUTPUT_SIGNALS if name in found]
    unused = {*outputs[1:], "power_limit"} - {"counter"}
    if "irradiance" in found:
        unused |= {"wind_speed", "irradiation"}
    if "expected_power" in found:
        unused.add("expected_energy")
    for name in (name for name in SIGNAL_UNITS if name in found and name not in unused):
        template = _shared_template(found[name])
        # Of the totals and their parts, the total is the largest.
        if name in OUTPUT_SIGNALS:
            found[name].sort(key=lambda column: -_size(table, name, column))
        best, *others = found[name]
        draft.entry[name] = {"columns": template} if template else {"column": best}
        if unit := _unit(table, name, best):
            draft.entry[name]["unit"] = unit
        else:
            units = ", ".join(SIGNAL_UNITS[name])
            draft.undecided.append(f"{name}.unit: '{best}' names none; add one of {units}.")
        if template:
            draft.undecided.append(f"{name}: taken as one column per DER; check that it is.")
        elif others:
            listed = ", ".join(f"'{column}'" for column in others[:_MOST_ALTERNATIVES])
            draft.undecided.append(f"{name}.column: it could also be {listed}.")


def _signal_of(table: Table, column: str, is_alone: bool) -> str | None:
    role = role_of(table, column)
    if role is None and is_alone:
        role = next((name for name in ("energy", "power") if _unit(table, name, column)), None)
    if role == "expected":
        # A `Power Curve (kWh)` may be either, and its unit is then asked for.
        is_energy = _unit(table, "energy", column) and "power" not in words_of(table, column)
        return "expected_energy" if is_energy else "expected_power"
    if role == "irradiance" and _unit(table, "irradiation", column):
        return "irradiation"
    if role == "energy":
        return "counter" if _only_rises(table, column) else "energy"
    return role if role in SIGNAL_UNITS else None


def _unit(table: Table, signal: str, column: str) -> str | None:
    in_title = " ".join(line for line in table.title if re.search(r"(?i)\bunits?\b", line))
    cells = as_text(table.cells[column].head(200))
    places = (
        headers.header_of(table, column),
        in_title,
        *split_cells(cells)[1].drop_nulls().head(1),
    )
    return next(filter(None, (unit_in_header(text, SIGNAL_UNITS[signal]) for text in places)), None)


def _size(table: Table, signal: str, column: str) -> float:
    factor = SIGNAL_UNITS[signal].get(_unit(table, signal, column) or "", 0.0)
    return float(table.numbers(column).sum()) * factor


def _only_rises(table: Table, column: str) -> bool:
    """Whether a column seldom falls, from one row of a DER to its next."""
    times = sample_texts(table, headers.time_columns(table)[0])
    rows = pl.DataFrame({"value": table.numbers(column).head(times.len()), "time": times})
    nth_der = pl.int_range(pl.len()).over("time")
    change = rows.with_columns(der=nth_der).drop_nulls().select(pl.col("value").diff().over("der"))
    falls, rises = int((change["value"] < 0).sum()), int((change["value"] > 0).sum())
    return min(falls, rises) < 0.15 * max(falls, rises)


def _shared_template(columns: list[str]) -> str | None:
    """`{der} Power` for columns that differ only in one numbered word."""
    first = re.search(r"[^\W_]*\d+", columns[0])
    if len(columns) < 2 or first is None:
        return None
    before, after = columns[0][: first.start()], columns[0][first.end() :]
    pattern = rf"{re.escape(before)}[^\W_]*\d+{re.escape(after)}"
    fits = all(re.fullmatch(pattern, column) for column in columns)
    return f"{before}{DER_PLACEHOLDER}{after}" if fits else None


def _draft_events(
    draft: Draft, table: Table, columns: list[str], times: list[tuple[str, ...]]
) -> None:
    def iec_share(column: str) -> float:
        values = as_text(table.cells[column].drop_nulls()).unique().head(100)
        return sum(label_key(value) in CATEGORIES for value in values) / max(values.len(), 1)

    events: dict[str, Any] = {}
    if len(times) > 1:
        events["end"] = times[1][0] if len(times[1]) == 1 else list(times[1])
    elif lasts := [column for column in columns if role_of(table, column) == "duration"]:
        events["duration"] = lasts[0]
    if columns and iec_share(category := max(columns, key=iec_share)) >= 0.5:
        events["category"] = category
    codes = {column for column in columns if role_of(table, column) in ("code", "category")}
    if codes := codes - {events.get("category")}:
        events["code"] = min(codes, key=lambda column: ("code" not in column.lower(), column))
    if not {"category", "code"} & set(events):
        draft.entry["power"] = {"column": UNDECIDED}
        listed = ", ".join(f"'{column}'" for column in columns[: 3 * _MOST_ALTERNATIVES])
        draft.undecided.append(f"power, energy or counter: name its column and unit, of {listed}.")
        return
    draft.entry["events"] = events
    if "category" not in events:
        draft.undecided.append("events.codes: say what each code means, as in {4510: forced}.")


def _draft_der_id(
    draft: Draft, table: Table, columns: list[str], time: tuple[str, ...], file: InputFile
) -> None:
    if any("columns" in draft.entry.get(name, {}) for name in OUTPUT_SIGNALS):
        del draft.entry["der_id"]
        return
    times = sample_texts(table, time)
    settings = (setting for setting in draft.entry.values() if isinstance(setting, dict))
    used = {str(value) for setting in settings for value in setting.values()}

    def names_ders(column: str) -> bool:
        """With the time it tells the rows apart, and it does not change with every row."""
        cells = table.cells[column].head(times.len())
        if cells.dtype.is_nested() or cells.has_nulls() or column in used:
            return False
        by_name = role_of(table, column) == "der_id"
        pairs = pl.DataFrame({"der": cells, "time": times}).n_unique()
        by_rows = times.n_unique() < 0.75 * times.len() and pairs > 0.95 * times.len()
        is_text = not holds_numbers(table, column)
        is_id = re.search(r"\b(id|serial)\b", words_of(table, column))
        fits = (by_rows and "events" not in draft.entry) or (by_name and (is_text or is_id))
        return bool(fits and (by_name or is_text)) and cells.n_unique() <= cells.len() / 2

    def rank(column: str) -> tuple[bool, bool]:
        """A site's name beside the inverters' tells no rows apart."""
        return table.cells[column].n_unique() == 1, holds_numbers(table, column)

    named = sorted(filter(names_ders, columns), key=rank)
    in_title = next(filter(None, (re.search(_NAME_IN_TITLE, line) for line in table.title)), None)
    if named:
        draft.entry["der_id"] = {"column": named[0]}
    elif in_title and in_title[1].lower() != "unit":
        lead = in_title.string[in_title.start() : in_title.start(2)]
        draft.entry["der_id"] = {"title": f"{lead}(.+)"}
    else:
        draft.entry["der_id"] = file.name.rpartition(".")[0] or file.name
        draft.undecided.append("der_id: no column names the DER, so it has the file's name.")


def _draft_der_type(draft: Draft, table: Table, time: tuple[str, ...]) -> None:
    words = " ".join([*table.title, *table.headers]).lower()
    if draft.entry.keys() & {"irradiance", "irradiation"} or _rests_every_night(draft, table, time):
        draft.entry["der_type"] = "solar"
    elif "wind_speed" in draft.entry or "turbine" in words:
        draft.entry["der_type"] = "wind"
    else:
        draft.undecided.append("der_type: write solar or wind.")


def _rests_every_night(draft: Draft, table: Table, time: tuple[str, ...]) -> bool:
    output = draft.entry.get("power") or draft.entry.get("energy") or {}
    walls = headers.sample_times(table, time)["wall"]
    if output.get("column") not in table.headers or (walls // DAY).n_unique() < 3:
        return False
    hours = (walls % DAY // HOUR).filter(table.numbers(output["column"]).head(walls.len()) > 0)
    return 4 <= hours.n_unique() <= 19
