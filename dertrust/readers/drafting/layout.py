"""Drafts the entry of one layout from its samples, except for keys that depend on other files."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import polars as pl

from dertrust.core.periods import HOUR
from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.files.table import Table
from dertrust.fleet.headers import header_of, role_of
from dertrust.fleet.states import CATEGORIES
from dertrust.parsing.dates import AmbiguousDatesError, DateOrder
from dertrust.parsing.numbers import as_text
from dertrust.parsing.timestamps import parse_times
from dertrust.readers.drafting import times
from dertrust.readers.drafting.columns import OUTPUT_KINDS, mark_to_pin, read_columns
from dertrust.readers.drafting.draft import UNDECIDED, Draft, Given, Kind, listed
from dertrust.readers.drafting.expectation import draft_expected, draft_type, draft_weather
from dertrust.readers.drafting.output import draft_output, is_station
from dertrust.readers.drafting.samples import MOST_BYTES, Layout, Sample, Survey, spread
from dertrust.readers.drafting.vocabulary import plain_words, says, type_in
from dertrust.readers.tables.holds import Holds, what_it_holds
from dertrust.readers.telemetry.clock import local_offset

# Where the sampled files leave the order of day and month open, so many more are tried.
_MOST_FILES_FOR_DATES = 60
# The sun is highest within so many hours of noon on any local clock.
_NOON_HOURS = 2.75
_TYPE_CELL = r"(?i)^\s*(solar|pv|solar pv|photovoltai\w+|wind|wtg|wind ?turbine|[eé]oli\w+)\s*$"
_OF_A_REPORT = r"outage|down ?time|\bforced|\bplanned|maintenance|service hours|messages"


def draft_layout(survey: Survey, layouts: list[Layout], given: Given) -> list[Draft]:
    """One draft, or one for each type where the files hold both solar and wind units."""
    samples = survey.samples(layouts)
    table = _as_one_table(samples)
    found = times.find_times(table)
    names = [name for name in table.cells.columns if not any(name in each for each in found)]
    drafts = []
    for entry, own in _rows_by_type(samples, table):
        draft = Draft(layouts, own, table if own is samples else _as_one_table(own), entry=entry)
        if found:
            _draft_time(draft, survey, found[0], given)
            if draft.times["wall"].count():
                read_columns(draft, names)
        drafts += _columns_by_type(draft)
    for draft in drafts if found else ():
        draft_output(draft, given)
        holds = what_it_holds(samples[0].table.slice(0, 1000), {})
        if holds is Holds.TELEMETRY or not _is_report(draft, holds):
            _draft_by_kind(draft, names, found)
    return drafts


def _rows_by_type(
    samples: list[Sample], table: Table
) -> Iterator[tuple[dict[str, Any], list[Sample]]]:
    """The rows of each type, where a column says of every row whether it is solar or wind."""
    for cells in table.cells.select(pl.col(pl.String)):
        if cells.head(200).str.contains(_TYPE_CELL).all() and cells.str.contains(_TYPE_CELL).all():
            values = cells.drop_nulls().unique().sort()
            of_wind = values.str.contains("(?i)wind|eol|éol|wtg")
            for der_type, own in {
                "solar": values.filter(~of_wind),
                "wind": values.filter(of_wind),
            }.items():
                where = {"where": {cells.name: own.to_list()}} if own.len() < values.len() else {}
                rows = (
                    each.table.filter(each.table.cells[cells.name].is_in(own.to_list()))
                    for each in samples
                )
                if own.len():
                    kept = [
                        Sample(each.file, part) for each, part in zip(samples, rows, strict=True)
                    ]
                    yield {"der_type": der_type, **where}, kept
            if values.len():
                return
    yield {}, samples


def _columns_by_type(draft: Draft) -> list[Draft]:
    """A microgrid's file may have a column of solar output beside one of wind output."""
    outputs = [c for c in draft.columns if c.meaning.kind in OUTPUT_KINDS and c.is_live]
    sunny = [column for column in outputs if column.follows_the_sun or column.is_daily]
    types = {column: type_in(column.words) for column in draft.columns}
    if not ("wind" in map(types.get, outputs) and "solar" in map(types.get, sunny)):
        return [draft]
    return [
        replace(
            draft,
            entry=deepcopy(draft.entry) | {"der_type": der_type},
            columns=[
                c
                for c in draft.columns
                if types[c] == der_type or c.meaning.kind not in OUTPUT_KINDS
            ],
            undecided=list(draft.undecided),
            notes=list(draft.notes),
        )
        for der_type in ("solar", "wind")
    ]


def _draft_by_kind(draft: Draft, names: list[str], found: list[times.Columns]) -> None:
    if draft.output:
        draft.kind = Kind.READINGS
        draft_type(draft)
        _draft_clock_by_sun(draft)
        draft_expected(draft)
        draft_weather(draft, draft)
        draft.entry |= {"decimal": mark} if (mark := mark_to_pin(draft)) else {}
        if len(draft.output) > 1:
            draft.entry.pop("der_id", None)
            for tag in draft.largest.where:
                draft.entry["der_id"] = {"column": tag}
    elif is_station(draft):
        draft.kind = Kind.WEATHER
    elif events := _events(draft, names, found):
        draft.kind, draft.entry["events"] = Kind.EVENTS, events
        draft_type(draft)
    else:
        _draft_unknown(draft, names)


def _as_one_table(samples: list[Sample]) -> Table:
    """The samples' rows one after another, in the columns that all of them have."""
    tables = [sample.table for sample in samples]
    names = [name for name in tables[0].cells.columns if all(name in t.cells for t in tables)]
    frames = [table.cells[names] for table in tables]
    if len({tuple(frame.dtypes) for frame in frames}) > 1:
        frames = [pl.DataFrame(map(as_text, frame)) for frame in frames]
    rows = pl.concat(table.rows for table in tables)
    return replace(tables[0], cells=pl.concat(frames), rows=rows, texts=None)


def _is_report(draft: Draft, holds: Holds) -> bool:
    """Whether a table that scores with no entry is better left to do so."""
    if not draft.output:
        return True
    best = draft.largest
    if best.readings.height > best.readings["series"].n_unique() and best.step <= 3 * HOUR:
        return False
    has_more = says(_OF_A_REPORT, plain_words(" ".join(draft.table.headers)))
    return (
        holds in (Holds.QUANTITIES, Holds.TEXT_COLUMN)
        or has_more
        or best.step > 25 * HOUR
        or not best.is_daily
    )


def _draft_time(draft: Draft, survey: Survey, columns: times.Columns, given: Given) -> None:
    time = draft.entry["time"] = times.time_entry(columns)
    stamps = times.stamps_of(draft.table, columns)

    def stamps_by_file() -> Iterator[pl.Series]:
        yield stamps
        for file in spread(list(draft.files.values()), _MOST_FILES_FOR_DATES):
            tables = (sample.table for sample in survey.read(file, MOST_BYTES // 12))
            yield from (times.stamps_of(t, columns) for t in tables if set(columns) <= {*t.headers})

    order: DateOrder | None = "day-first"
    try:
        try:
            header = " ".join(header_of(draft.table, name) for name in columns)
            order, reason = times.settled_order(stamps_by_file(), header)
            time |= {"format": order} if order else {}
            draft.notes += [f"time.format: {reason}."] if reason else []
        except AmbiguousDatesError as error:
            draft.undecided.append(
                f"time.format: dates such as '{error.example}' could be either; add "
                "`format: day-first` or `format: month-first`."
            )
        parsed = parse_times(stamps, None, order)[0]
    except RefusedError as error:
        draft.undecided.append(f"time: {error}.")
        nulls = pl.repeat(None, stamps.len(), dtype=pl.Int64)
        parsed = pl.select(wall=nulls, offset=nulls)
    origins = (
        pl.repeat(n, each.table.cells.height, eager=True) for n, each in enumerate(draft.samples)
    )
    draft.times = parsed.with_columns(origin=pl.concat(origins))

    clock = None if parsed["offset"].count() else times.clock_of(draft.table, columns)
    if zone := given.zone or clock:
        time |= {"zone": zone} | ({"written_in": clock} if clock and clock != zone else {})
    else:
        draft.undecided.append(
            "time.zone: give --zone, such as Europe/Paris; without it, days are the dates "
            "as written."
        )
    if times.marks_ends(draft.table, columns, parsed["wall"]):
        time["marks"] = "end"


def _draft_clock_by_sun(draft: Draft) -> None:
    """A logger that writes UTC without saying so has its noon at the wrong hour."""
    time, best = draft.entry["time"], draft.largest
    if "written_in" in time or draft.times["offset"].count() or not best.follows_the_sun:
        return
    if draft.entry["der_type"] != "solar" or best.daily(False).height < 3:
        return

    def hours_from_noon(hour: float) -> float:
        return abs((hour - 0.5) % 24 - 12)

    if hours_from_noon(best.noon) <= _NOON_HOURS:
        return
    seen = f"the output is highest at about {round(best.noon) % 24}:00 as written"
    ahead = draft.times.select(
        local_offset(pl.col("wall"), time.get("zone", "UTC")).median()
    ).item()
    if hours_from_noon(best.noon + ahead / HOUR) < 1.5:
        time["written_in"] = "UTC"
        draft.notes.append(f"time.written_in: {seen}, which is midday there if the clock is UTC.")
    else:
        draft.undecided.append(f"time.written_in: {seen}; if the clock is not local, add its zone.")


def _events(draft: Draft, names: list[str], found: list[times.Columns]) -> dict[str, Any]:
    table = draft.table

    def iec_share(name: str) -> float:
        values = as_text(table.cells[name].drop_nulls()).unique().head(100)
        return sum(label_key(value) in CATEGORIES for value in values) / max(values.len(), 1)

    events: dict[str, Any] = {}
    if len(found) > 1:
        events["end"] = times.time_entry(found[1])["column"]
    elif lasts := [name for name in names if role_of(table, name) == "duration"]:
        events["duration"] = lasts[0]
    if names and iec_share(category := max(names, key=iec_share)) >= 0.5:
        events["category"] = category
    codes = {name for name in names if role_of(table, name) in ("code", "category")}
    if codes := codes - {events.get("category")}:
        events["code"] = min(codes, key=lambda name: ("code" not in name.lower(), name))
    if "category" not in events and "code" in events:
        draft.undecided.append("events.codes: say what each code means, as in {4510: forced}.")
    return events if events.keys() & {"category", "code"} else {}


def _draft_unknown(draft: Draft, names: list[str]) -> None:
    """A column that nothing explains may be a unit's output, so its file is not passed over."""
    unknown = [c.label for c in draft.columns if c.meaning.kind is None and c.readings.height]
    draft.kind = Kind.OTHER
    if unknown or not draft.times["wall"].count():
        draft.kind = Kind.READINGS
        draft.entry["power"] = {"column": UNDECIDED}
        draft_type(draft)
        draft.undecided.append(
            f"power: name its column and unit, of {listed(unknown or names, 18)}."
        )
