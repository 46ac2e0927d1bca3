"""Tables in JSON: one object a line, or every array of objects, however deep it stands."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.columns import column_of
from dertrust.files.header import TEXT_COLUMN, is_value, unique_names
from dertrust.files.json_objects import (
    NESTED,
    OFFLINE,
    REPEAT_MARK,
    Fields,
    flatten,
    is_figure,
    is_report,
    parse,
    with_keyed_units_as_rows,
)
from dertrust.files.table import Table, kept_columns, matching_columns
from dertrust.files.text import with_line_feeds

# The top header cell of a column that comes from an object around the array.
AROUND = ".."

# A comment, or the code fence that comes along when JSON is copied from a chat.
_REMARK = re.compile(r"^[ \t]*(?://|#|```).*", re.MULTILINE)
_STRING_OR_LAST_COMMA = r'("(?:[^"\\]|\\.)*")|,(\s*[}\]])'
_LEAD = r"(?:\s*+(?://|#|```).*+)*+\s*+"
_OPENS_JSON = re.compile(_LEAD + r'(\{\s*["}]|\[\s*([{\[\]]|"[^\n]*"\s*[,\]]))')
_TWO_OBJECT_LINES = re.compile(_LEAD + r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
# Objects that share no keys would make a huge, nearly empty table, so only the commonest are kept.
_MOST_COLUMNS = 500
_BLOCK_ROWS = 20_000
# A shorter string in an array is a name or a code, not a document.
_DOCUMENT_CHARACTERS = 40
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def is_json(text: str) -> bool:
    return _OPENS_JSON.match(text) is not None


def is_json_array(text: str) -> bool:
    opening = _OPENS_JSON.match(text)
    return opening is not None and opening[1].startswith("[")


def is_json_lines(text: str) -> bool:
    return _TWO_OBJECT_LINES.match(text) is not None


def json_lines_tables(blocks: Iterable[str], columns: Sequence[str] | None) -> Iterator[Table]:
    arrays, place, number = _Arrays(columns), _Place(), 0
    for block in blocks:
        for line in with_line_feeds(block).removesuffix("\n").split("\n"):
            number += 1
            if _REMARK.match(line):
                arrays.asides.append(line)
            elif line and not line.isspace():
                try:
                    item = parse(line)
                except RefusedError as error:
                    item = error
                arrays.add(item, place, number, line)
        yield from arrays.tables()


def json_tables(text: str, columns: Sequence[str] | None) -> Iterator[Table]:
    """A table for each array of objects in `text`, or for the one object that it is."""
    arrays = _Arrays(columns)
    item, arrays.asides = _as_typed(text)
    arrays.add(item, _Place(in_array=False))
    yield from arrays.tables(may_drop_name=True)


def is_keyed_by_unit(text: str) -> bool:
    with suppress(RefusedError):
        item = _as_typed(text)[0]
        return type(item) is dict and with_keyed_units_as_rows(item, in_array=False) is not item
    return False


def _as_typed(text: str) -> tuple[Any, list[str]]:
    """One JSON value as people type it, with commas before closing brackets; and its comments."""
    remarks = []
    if any(mark in text for mark in ("//", "#", "```")):
        remarks, text = _REMARK.findall(text), _REMARK.sub("", text)
    try:
        return parse(text), remarks
    except RefusedError:
        return parse(
            column_of([text]).str.replace_all(_STRING_OR_LAST_COMMA, "$1$2").item()
        ), remarks


class _Place(NamedTuple):
    """Where an object stands: the keys that lead to it, and what the objects around it say."""

    path: tuple[str, ...] = ()
    in_array: bool = True
    around: Fields = {}  # noqa: RUF012
    title: tuple[str, ...] = ()


@dataclass
class _Block:
    """The rows of one table, in parallel lists, as an object for each row would cost much time."""

    title: tuple[str, ...]
    numbers: list[int] = field(default_factory=list)
    objects: list[Fields] = field(default_factory=list)
    around: list[Fields] = field(default_factory=list)
    # Each row as it was written, in JSON Lines.
    lines: list[str | None] = field(default_factory=list)
    bad_rows: list[tuple[int, str]] = field(default_factory=list)


class _Arrays:
    """Sorts objects by the keys that lead to them, so that the `values` of all the inverters in
    an array make one table. Each row has the fields of the objects around it too."""

    def __init__(self, columns: Sequence[str] | None) -> None:
        self._columns = columns
        self._blocks: dict[tuple[str, ...], list[_Block]] = {}
        self._counts: Counter[tuple[str, ...]] = Counter()
        self.asides: list[str] = []

    def add(self, item: Any, place: _Place, number: int = 0, line: str | None = None) -> None:
        if type(item) is list and (not place.in_array or NESTED & {*map(type, item)}):
            place = place._replace(in_array=True)
            for each in item:
                self.add(each, place)
            return
        if type(item) is dict and item:
            is_flat = NESTED.isdisjoint(map(type, item.values()))
            if not (is_flat or self._columns):
                item = with_keyed_units_as_rows(item, place.in_array)
            if not is_flat and (keys := self._keys_of_rows(item, place)):
                item, line = self._without_arrays(item, keys, place), None
                if item is None:
                    return
        elif type(item) is str:
            item = {TEXT_COLUMN: item}
        elif not isinstance(item, RefusedError):
            item = RefusedError("not a JSON object, or an empty one")
        number = number or self._counts[place.path] + 1
        self._counts[place.path] = number
        blocks = self._blocks.setdefault(place.path, [])
        if not blocks or len(blocks[-1].numbers) == _BLOCK_ROWS:
            blocks.append(_Block(place.title))
        block = blocks[-1]
        if isinstance(item, RefusedError):
            block.bad_rows.append((number, str(item)))
        else:
            block.numbers.append(number)
            block.objects.append(item)
            block.around.append(place.around)
            block.lines.append(line)

    def tables(self, may_drop_name: bool = False) -> Iterator[Table]:
        """The rows that were added since the last call."""
        found, self._blocks = self._blocks or {(): [_Block(title=())]}, {}
        for path, blocks in found.items():
            part = None if may_drop_name and len(found) == 1 else "/".join(path) or None
            for block in blocks:
                table = _table(block, self._columns)
                yield replace(table, part=part, asides=[*self.asides, *_asides_in_rows(table)])
                self.asides = []

    def _without_arrays(self, item: Fields, keys: list[str], place: _Place) -> Fields | None:
        """Adds the rows under `keys`. What is left is returned if it is a report by itself."""
        rest = {key: value for key, value in item.items() if key not in keys}
        fields = flatten(rest)
        self.asides += [f"{key}: {value}" for key, value in fields.items() if type(value) is list]
        # Its rows inherit an object's names and dates, but a site's figures are not each unit's.
        near = {
            key: value
            for key, value in fields.items()
            if type(value) is not list and key != TEXT_COLUMN
            if self._columns or not is_figure(key, value)
        }
        if place.path and not self._columns:
            # The `name` of one of the `sites` is a `site_name`.
            kind = place.path[-1].removesuffix("s")
            near |= {f"{kind}_{key}": near[key] for key in ("id", "name") if key in near}
        far = {f"outer.{key}" if key in near else key: v for key, v in place.around.items()}
        title = place.title
        if not place.in_array:
            prefix = "".join(f"{key}." for key in place.path)
            lines = ((key, json.dumps(v) if type(v) is list else v) for key, v in fields.items())
            title += tuple(f"{prefix}{key}: {value}" for key, value in lines)
        for key in keys:
            self.add(item[key], _Place((*place.path, key), place.in_array, near | far, title))
        return rest if not self._columns and is_report(fields) else None

    def _keys_of_rows(self, item: Fields, place: _Place) -> list[str]:
        """The keys under which an object holds rows, and not details such as its own tags."""
        return [key for key, value in item.items() if self._holds_rows(value, item, place)]

    def _holds_rows(self, value: Any, outer: Fields, place: _Place) -> bool:
        if type(value) is dict:
            return any(self._holds_rows(inner, outer, place) for inner in value.values())
        if type(value) is not list:
            return False
        if not place.in_array:
            return any(
                type(x) in NESTED or (type(x) is str and len(x) > _DOCUMENT_CHARACTERS)
                for x in value
            )
        objects = [flatten(x) for x in value[:20] if type(x) is dict]
        if objects and self._columns:
            outside = self._wanted([*flatten(outer), *place.around])
            found = not self._wanted(chain(*objects)) <= outside
        else:
            found = bool(objects) and _are_rows(objects, flatten(outer))
        return found or any(self._holds_rows(inner, outer, place) for inner in value[:20])

    def _wanted(self, keys: Iterable[str]) -> set[str]:
        headers = {key: tuple(key.split(".")) for key in keys}
        return {name for name in self._columns or () if matching_columns(headers, name)}


def _are_rows(objects: list[Fields], outer: Fields) -> bool:
    """Reports, or a series of readings: like objects that differ only in their values."""
    if any(map(is_report, objects)):
        return True
    words = {v for each in objects for v in each.values() if type(v) is str and not is_value(v)}
    is_series = len(objects) > 3 and len(objects[0]) > 1 and len(words) < 2
    return is_series and not is_report(outer)


def _table(block: _Block, columns: Sequence[str] | None) -> Table:
    own, around = block.objects, block.around
    if dict in map(type, chain.from_iterable(map(dict.values, own))):
        own = [flatten(item) for item in own]
    own_keys = _common_keys(own, columns)
    # For each column: its name, its header cells, and its key in the objects that hold it.
    found = [(key, tuple(key.split(".")), key, own) for key in own_keys] + [
        (f"outer.{key}" if key in own_keys else key, (AROUND, key), key, around)
        for key in _common_keys(around, columns)
    ]
    stacks = [stack for _, stack, *_ in found]
    # `column_of` replaces half of a surrogate pair, which JSON allows in a key and Polars does not.
    names = unique_names(column_of([name for name, *_ in found]).to_list(), stacks)
    headers = dict(zip(names, stacks, strict=True))
    kept = set(kept_columns(headers, columns))
    cells = {
        name: column_of([*map(dict.get, objects, repeat(key))])
        for name, (_, _, key, objects) in zip(names, found, strict=True)
        if name in kept
    }
    return Table(
        cells=pl.DataFrame(cells),
        rows=pl.Series(block.numbers, dtype=pl.Int64),
        headers=headers,
        title=block.title,
        bad_rows=block.bad_rows,
        texts=None if columns else column_of(_texts(block)),
    )


def _asides_in_rows(table: Table) -> Iterator[str]:
    """The fields of rows that may name another unit: `offline`, or a key that comes twice."""
    for cells in table.cells.select(pl.col(pl.String)):
        key = "".join(table.headers[cells.name][-1:])
        if key.endswith(REPEAT_MARK) or re.search(OFFLINE, key, re.IGNORECASE):
            yield from (
                f"{key}: {value}" for value in cells.drop_nulls().unique(maintain_order=True)
            )


def _common_keys(objects: list[Fields], columns: Sequence[str] | None) -> dict[str, None]:
    keys = dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, objects))))
    if columns or len(keys) <= _MOST_COLUMNS:
        return keys
    common = dict(Counter(chain.from_iterable(objects)).most_common(_MOST_COLUMNS))
    return dict.fromkeys(key for key in keys if key in common)


def _texts(block: _Block) -> list[str]:
    rows = zip(block.lines, block.objects, block.around, strict=True)
    return [line or _ENCODER.encode(_with_around(item, around)) for line, item, around in rows]


def _with_around(item: Fields, around: Fields) -> Fields:
    added = {key: value for key, value in around.items() if key not in item and "." not in key}
    return item | added if added else item
