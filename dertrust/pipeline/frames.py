"""Finds the telemetry source that reads each DataFrame: by its name, or else by its columns.

The source is then told the frame's name as one more of its `files`, and reads it like any file.
"""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from dertrust.errors import UsageError
from dertrust.files.finding import InputFile
from dertrust.files.frames import INDEX, UNNAMED, Frame
from dertrust.files.table import Table, matching_columns
from dertrust.fleet.file import ANY_TIMES, Fleet
from dertrust.fleet.layout import DER_PLACEHOLDER, Events, Name, Placed, Signal
from dertrust.fleet.source import Source
from dertrust.readers.tables.holds import Holds, what_it_holds
from dertrust.readers.telemetry.load.readings import columns_by_der, find_column

# So many rows show what a table holds.
_TOP_ROWS = 1000
_BY_NAME = "pass it as {name: frame}, with a name that matches the `files` of the one that is meant"


class Fed(NamedTuple):
    """A source whose `files` take in its frames, and those frames."""

    source: Source
    frames: list[Frame]


class _Fit(NamedTuple):
    source: Source
    # The signals, or `events`, that stand in the frame.
    parts: list[str]

    @property
    def is_readings(self) -> bool:
        return _main(self.source) in self.parts


def with_frames(
    fleet: Fleet, frames: Sequence[Frame], files: Mapping[str, list[InputFile]]
) -> tuple[dict[str, Fed], list[Frame]]:
    """The sources that read frames, by name, and the frames that are no telemetry.

    `files` has each source's files. A frame of telemetry that fits no source, or several, raises
    a `UsageError`.
    """
    found: list[tuple[Frame, list[_Fit]]] = []
    others = []
    for number, frame in enumerate(frames, 1):
        top = frame.head(_TOP_ROWS)
        holds = what_it_holds(top, fleet.labels)
        fits = _by_name(fleet, frame) or _by_columns(fleet, top, holds)
        is_numbered = frame.source == UNNAMED and len(frames) > 1
        named = replace(frame, source=f"{UNNAMED} {number}") if is_numbered else frame
        if fits:
            found.append((named, fits))
        elif holds is Holds.TELEMETRY or (holds is Holds.ONE_DOCUMENT and _times_in(top)):
            raise UsageError(_fits_none(fleet, named.source, top))
        else:
            others.append(frame)

    with_readings = {*files, *(f.source.name for _, fits in found for f in fits if f.is_readings)}
    taken: dict[str, list[tuple[Frame, list[str]]]] = {}
    for frame, fits in found:
        if not _by_name(fleet, frame):
            fits = [fit for fit in fits if fit.source.name in with_readings] or fits[:1]
            _check_is_clear(frame.source, fits)
        for source, parts in fits:
            taken.setdefault(source.name, []).append((frame, parts))
    sources = (source for source in fleet.sources if source.name in taken)
    return {s.name: _fed(s, taken[s.name], files.get(s.name, [])) for s in sources}, others


def _parts(source: Source) -> dict[str, Placed]:
    return {**source.signals, **({"events": source.events} if source.events else {})}


def _main(source: Source) -> str:
    return source.output_signal or "events"


def _by_name(fleet: Fleet, frame: Frame) -> list[_Fit]:
    if frame.source.startswith(UNNAMED):
        return []
    return [
        _Fit(source, [n for n, part in _parts(source).items() if source.holds(part, frame.source)])
        for source in fleet.sources_of(frame.source)
    ]


def _by_columns(fleet: Fleet, top: Table, holds: Holds) -> list[_Fit]:
    fits = []
    for source in fleet.sources:
        parts = [name for name in _parts(source) if not _lacking(source, name, top)]
        # `columns: "{der}"` fits any table with times, so any other fit goes first.
        if loose := [name for name in parts if _takes_any_column(_parts(source)[name])]:
            is_other = holds in (Holds.QUANTITIES, Holds.TEXT_COLUMN) or parts != loose
            parts = [name for name in parts if not (is_other and name in loose)]
        fits += [_Fit(source, parts)] if parts else []
    return [fit for fit in fits if fit.is_readings] or fits


def _takes_any_column(part: Placed) -> bool:
    return isinstance(part, Signal) and part.columns == DER_PLACEHOLDER


def _lacking(source: Source, name: str, top: Table) -> list[str]:
    """The columns that the frame would need to hold the signal `name`, or the events."""
    part = _parts(source)[name]
    times = (part.time or source.time).column
    needed: list[str | None] = [] if _stand_in(times, top) else [*times]
    is_wide = isinstance(part, Signal) and part.columns is not None
    if name == _main(source):
        names = (source.site, None if is_wide else part.der_id or source.der_id)
        needed += [*source.where, *(each.column for each in names if isinstance(each, Name))]
    if isinstance(part, Events):
        needed += [*(part.end or ()), part.duration.column if part.duration else None]
        needed += [part.category, part.code, *part.stops, *part.unexpected]
    elif isinstance(part, Signal) and part.column:
        needed.append(find_column(top, name, part.column))
    elif isinstance(part, Signal):
        # A DER whose column is missing is refused by name, as in a file.
        columns = list(columns_by_der(top, name, part).values()) or [str(part.columns)]
        needed += [] if any(matching_columns(top.headers, each) for each in columns) else columns
    return [c for c in (*needed, *part.where) if c and not matching_columns(top.headers, c)]


def _times_in(top: Table) -> list[str]:
    return top.cells.select(pl.selectors.datetime() | pl.selectors.date()).columns


def _stand_in(times: tuple[str, ...], top: Table) -> str | None:
    """The column that has the times, if it is not called as the source says."""
    if len(times) > 1 or matching_columns(top.headers, times[0]):
        return None
    if INDEX in top.headers:
        return INDEX
    typed = _times_in(top)
    return typed[0] if times == (ANY_TIMES,) and len(typed) == 1 else None


def _fits_none(fleet: Fleet, name: str, top: Table) -> str:
    needs = []
    for source in fleet.sources:
        lacking = min((_lacking(source, part, top) for part in _parts(source)), key=len)
        needs.append(f"for '{source.name}' it lacks {', '.join(map(repr, lacking))}")
    has = ", ".join(map(repr, list(top.headers)[:20]))
    return f"{name} fits no source of the fleet: {'; '.join(needs)}. It has {has}"


def _check_is_clear(name: str, fits: list[_Fit]) -> None:
    """Several sources may share a frame if they would share a file, or read other cells of it."""
    patterns, cells = set(), set()
    for fit in fits:
        source, part = fit.source, _parts(fit.source)[fit.parts[0]]
        patterns.add(part.files or source.files)
        is_one_der = isinstance(source.der_id, str) and isinstance(part, Signal)
        column = is_one_der and getattr(part, "column", None)
        cells.add(repr((fit.is_readings and source.where, part.where, column)))
        by_path = (isinstance(each, Name) and each.path for each in (source.site, source.der_id))
        if fit.is_readings and name.startswith(UNNAMED) and any(by_path):
            raise UsageError(
                f"{name}: the source '{source.name}' takes names from a file's path; "
                "pass the frame as {file name: frame}"
            )
    if len(patterns) > 1 and len(cells) < len(fits):
        names = ", ".join(repr(fit.source.name) for fit in fits)
        raise UsageError(f"{name} fits several sources ({names}); {_BY_NAME}")


def _fed(source: Source, taken: list[tuple[Frame, list[str]]], files: list[InputFile]) -> Fed:
    parts, main = _parts(source), _main(source)
    readings = [frame for frame, held in taken if main in held]
    frames = {frame.source: frame for frame, _ in taken}
    if len(frames) < len(taken):
        raise UsageError("two DataFrames have one name; give each its own")
    changes: dict[str, object] = {}
    for name, part in parts.items():
        # Weather or a log in a frame of its own is joined, whether or not it names `files`.
        own = [f.source for f, held in taken if name in held and (main not in held or name == main)]
        if part.files and not own and not any(source.holds(part, file.source) for file in files):
            # The readings have it too. A joined file must have another name than theirs.
            for frame in (frame for frame, held in taken if name in held):
                own.append(f"{frame.source}, joined")
                frames[own[-1]] = replace(frame, source=own[-1])
        if own and (part.files or name != main):
            changes[name] = part.model_copy(update={"files": _with(part.files or (), own)})
    changes["files"] = _with(source.files, [frame.source for frame in readings])
    fed = source.model_copy(update=changes)
    return Fed(fed, [_with_times_named(fed, frame) for frame in frames.values()])


def _with(patterns: tuple[str, ...], names: list[str]) -> tuple[str, ...]:
    return (*patterns, *map(glob.escape, names))


def _with_times_named(source: Source, frame: Frame) -> Frame:
    top = frame.head(0)
    parts = (part for part in _parts(source).values() if source.holds(part, frame.source))
    times = {(part.time or source.time).column for part in parts}
    renamed = {each[0]: column for each in times if (column := _stand_in(each, top))}
    return replace(frame, cells=frame.cells.with_columns(**renamed).drop({*renamed.values()}))
