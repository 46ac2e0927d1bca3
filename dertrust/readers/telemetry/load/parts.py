"""Reads the files of a source. Each of their tables is read, refused by name, or passed over."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.table import Table, matching_columns
from dertrust.files.tables import table_parts
from dertrust.fleet.headers import holds_numbers, role_of, time_columns, words_of
from dertrust.fleet.layout import Name
from dertrust.fleet.signals import WEATHER_SIGNALS
from dertrust.fleet.source import Source
from dertrust.parsing.dates import AmbiguousDatesError, DateOrder
from dertrust.readers.telemetry.load.channels import Channel, Rows
from dertrust.readers.telemetry.load.readings import (
    columns_by_der,
    find_column,
    without_unit,
)
from dertrust.readers.telemetry.load.rows import channel_rows, counted
from dertrust.threads import side_by_side

logger = logging.getLogger(__name__)

# Under this name, the fleet file may use the name of a sheet or JSON array as if it were a column.
SHEET = "sheet"
# A table of numbers with no times is a list of equipment or settings, unless it is this long.
_LONGEST_LIST = 48
_DEFAULT_SHEET = re.compile(r"(?i)sheet|tabelle|feuil|hoja|foglio|blad")
_WEATHER_WORDS = re.compile(r"temp|humid|wind dir|pressure|\brain|precip|snow|\b(rh|dni|dhi)\b")


@dataclass
class FileRows:
    """What one file gave. If it is refused as a whole, it has no `parts`."""

    path: str
    channels: tuple[Channel, ...]
    parts: dict[str | None, Rows] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)
    date_orders: set[DateOrder] = field(default_factory=set)
    # Tables whose dates could be day-first or month-first, until the other files are read.
    waiting: list[tuple[Table, list[Channel]]] = field(default_factory=list)

    @property
    def date_order(self) -> DateOrder | None:
        return _sole(self.date_orders)

    def refuse(self, cause: str, row: int | None = None, part: str | None = None) -> None:
        self.refusals.append(Refusal(self.path, cause, row, part))


def read_files(
    source: Source,
    channels: list[Channel],
    files: Sequence[InputFile],
    paths: Sequence[str],
    orders: Mapping[str, DateOrder],
) -> list[FileRows]:
    """`orders` has the order of day and month of files that were read earlier, by `paths`."""

    def layout(path: str) -> tuple[Channel, ...]:
        return tuple(channel for channel in channels if source.holds(channel.entry, path))

    read = list(side_by_side(lambda file: _read_file(source, file, layout(file.source)), files))
    # The 13th of a month, in any file of the same layout, shows the order of day and month.
    shown: dict[tuple[Channel, ...], set[DateOrder]] = defaultdict(set)
    if any(rows.waiting for rows in read):
        for path, known in orders.items():
            shown[layout(path)].add(known)
        for rows in read:
            shown[rows.channels] |= rows.date_orders
    for path, rows in zip(paths, read, strict=True):
        order = rows.date_order or orders.get(path) or _sole(shown[rows.channels])
        while rows.waiting:
            _read_table(source, *rows.waiting.pop(0), rows, order=order)
        if rows.channels and not (rows.parts or rows.refusals):
            rows.refuse("it has no readings, or `where` leaves out all its rows")
        rows.refusals = list(dict.fromkeys(rows.refusals))
    return read


def _read_file(source: Source, file: InputFile, channels: tuple[Channel, ...]) -> FileRows:
    rows = FileRows(file.source, channels)
    if not channels:
        logger.info("passed over %s: the fleet file has it under `ignore`", file.source)
        return rows
    try:
        for table, found in _tables_to_read(source, file, rows):
            _read_table(source, table, found, rows, may_wait=True)
    except RefusedError as error:
        rows.refuse(str(error))
    return rows


def _sole(orders: set[DateOrder]) -> DateOrder | None:
    return next(iter(orders)) if len(orders) == 1 else None


def _read_table(
    source: Source,
    table: Table,
    channels: list[Channel],
    file: FileRows,
    order: DateOrder | None = None,
    may_wait: bool = False,
) -> None:
    rows, faults = {}, []
    try:
        for channel in channels:
            rows[channel], more, order = channel_rows(source, channel, table, file.path, order)
            faults += more
    except RefusedError as error:
        if may_wait and isinstance(error, AmbiguousDatesError):
            file.waiting.append((table, channels))
        else:
            file.refuse(str(error), part=table.part)
        return
    first_rows = {cause: row for row, cause in sorted(table.bad_rows, reverse=True)}
    counts = Counter(cause for _, cause in table.bad_rows)
    faults += [(counted(cause, count), first_rows[cause]) for cause, count in counts.items()]
    is_log = any(channel.events for channel in channels)
    if not (table.cells.height or faults or is_log):
        faults.append(("it has no rows", None))
    for cause, row in faults:
        file.refuse(cause, row, table.part)
    # An empty log is sound: it says that nothing happened.
    if any(frame.height for frame in rows.values()) or (is_log and not faults):
        file.parts[table.part] = rows
        file.date_orders |= {order} if order else set()


def _tables_to_read(
    source: Source, file: InputFile, rows: FileRows
) -> Iterator[tuple[Table, list[Channel]]]:
    """The tables that are not passed over, each with the channels that it must give."""
    wanted = [name for channel in rows.channels for name in _columns(source, channel)]
    is_wide = any(channel.is_wide for channel in rows.channels)
    tables = whole_tables(file, None if is_wide else wanted, SHEET in map(str.lower, wanted))
    found = [[each for each in rows.channels if _stands_in(table, each)] for table in tables]
    # A joined channel that has a sheet of its own need not be in the others.
    main = source.signals.get(source.output_signal or "", source.events)
    own_sheet = {each for each in chain(*found) if each.is_joined and each.entry is not main}
    # Beside a sheet INV1 that is read, the sheet INV2 is a unit's, however little it holds.
    of_units = {_unnumbered(table) for table, has in zip(tables, found, strict=True) if has}
    with_all_columns = cache(lambda: {each.part: each for each in whole_tables(file, None)})
    for table, has in zip(tables, found, strict=True):
        chosen = [each for each in rows.channels if _is_chosen(table, each)]
        present = [each for each in chosen if each in has]
        due = [each for each in chosen if each in has or each not in own_sheet] or chosen
        reason = None if chosen else "`where` leaves it out"
        is_a_units = not present and _unnumbered(table) in of_units - {None}
        if due != present and len(tables) > 1 and not is_a_units:
            whole = with_all_columns().get(table.part)
            reason = _why_it_has_no_output(source, whole, rows.channels, present)
        if reason is None:
            # Reading refuses the table if it lacks a column.
            yield table, due
        elif joined := [each for each in present if each in own_sheet]:
            yield table, joined
        else:
            logger.info("passed over %s", Refusal(file.source, reason, part=table.part))


def whole_tables(file: InputFile, columns: list[str] | None, named: bool = False) -> list[Table]:
    """Each table in one piece. If `named`, it has its own name in the column SHEET."""
    blocks: dict[str | None, list[Table]] = defaultdict(list)
    for block in table_parts(file, columns):
        blocks[block.part].append(block)
    tables = []
    for pieces in blocks.values():
        cells = pl.concat((piece.cells for piece in pieces), how="diagonal_relaxed")
        headers = {name: stack for piece in pieces for name, stack in piece.headers.items()}
        name = pieces[0].sheet or pieces[0].part
        if named and name and not matching_columns(headers, SHEET):
            cells = cells.with_columns(pl.repeat(name, cells.height).alias(SHEET))
            headers[SHEET] = (SHEET,)
        rows = pl.concat(piece.rows for piece in pieces)
        bad_rows = [row for piece in pieces for row in piece.bad_rows]
        whole = replace(pieces[0], cells=cells, headers=headers, rows=rows, bad_rows=bad_rows)
        tables.append(replace(whole, texts=None))
    if len(tables) < 2:
        return tables
    # One table may show the decimal mark of another.
    texts = (cells for table in tables for cells in table.cells if cells.dtype == pl.String)
    sample = pl.concat([tables[0].sample, *(cells.head(200) for cells in texts)])
    return [replace(table, sample=sample) for table in tables]


def _columns(source: Source, channel: Channel) -> list[str]:
    """The columns to load, apart from those of a wide file's DERs."""
    columns = [*channel.time.column, *channel.where, *channel.event_columns]
    columns += [n.column for n in (channel.der_id, source.site) if isinstance(n, Name) and n.column]
    for name, signal in channel.signals.items():
        columns += signal.only_when
        columns += (signal.column, without_unit(name, signal.column)) if signal.column else ()
    return columns


def _unnumbered(table: Table) -> str | None:
    is_named = table.sheet and table.part == table.sheet and not _DEFAULT_SHEET.match(table.sheet)
    return re.sub(r"\d+", "", table.sheet or "") if is_named else None


def _has(table: Table, *spelt: str) -> bool:
    return any(matching_columns(table.headers, name) for name in spelt)


def _stands_in(table: Table, channel: Channel) -> bool:
    """Whether the table has the channel's times and its signals or events."""
    needed = (*channel.time.column, *channel.event_columns)
    return all(_has(table, name) for name in needed) and all(
        _has(table, find_column(table, name, signal.column))
        if signal.column
        else _has(table, *columns_by_der(table, name, signal).values())
        for name, signal in channel.signals.items()
    )


def _is_chosen(table: Table, channel: Channel) -> bool:
    name = table.sheet or table.part
    listed = (names for column, names in channel.where.items() if column.lower() == SHEET)
    return name is None or all(name.lower() in map(str.lower, names) for names in listed)


def _why_it_has_no_output(
    source: Source, table: Table | None, channels: Sequence[Channel], present: list[Channel]
) -> str | None:
    """None if a failing unit could be in the table under other headers, so that it is refused."""
    if table is None:
        return None

    def columns_named(*names: str | None) -> set[str]:
        return {found for name in names if name for found in matching_columns(table.headers, name)}

    if any(channel.events and channel.is_joined for channel in present):
        return "it is the event log"
    columns = {name: signal.column for name, signal in source.signals.items()}
    if table.bad_rows or columns_named(columns.get(source.output_signal or "")):
        return None
    stamps = {*chain(*time_columns(table)), *columns_named(*source.time.column)}
    roles = {name: role_of(table, name) for name in table.cells.columns if name not in stamps}
    roles = {name: role for name, role in roles.items() if role != "der_id"}
    has_numbers = any(holds_numbers(table, name) for name in roles)
    if not stamps and not (has_numbers and table.cells.height >= _LONGEST_LIST):
        return "it has no times"
    # Notes differ from row to row, where a dead unit writes the same word, or nothing.
    varies = table.cells.height == 1 or all(table.cells[name].n_unique() > 1 for name in roles)
    may_be_events = any(channel.events for channel in channels)
    if varies and not (has_numbers or may_be_events or any(roles.values())):
        return "it holds only notes"
    weather = columns_named(*map(columns.get, WEATHER_SIGNALS))
    weather |= {name for name in roles if _WEATHER_WORDS.search(words_of(table, name))}
    others = {role for name, role in roles.items() if name not in weather} - {*WEATHER_SIGNALS}
    is_joined = any(channel.is_joined for channel in present)
    if (has_numbers and not others) or (is_joined and others.isdisjoint(("power", "energy"))):
        return "it holds the weather or another signal"
    return None
