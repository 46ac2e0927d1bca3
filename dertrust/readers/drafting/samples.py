"""Sorts files by their columns, and reads only so much of them as shows what they hold."""

import codecs
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.containers import Member, Unpacker, is_system_file
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.header import is_value
from dertrust.files.json_tables import is_json, is_json_lines
from dertrust.files.limits import MEGABYTE
from dertrust.files.table import Table
from dertrust.files.tables import PARQUET_MAGIC, START_BYTES
from dertrust.files.text import decode
from dertrust.files.workbooks import OFFICE_MAGIC, ZIP_MAGIC
from dertrust.parsing.dates import DAY_IN_CELL
from dertrust.readers.drafting.vocabulary import TIME, meaning_of, plain_words, says, signal_in_name
from dertrust.readers.telemetry.load.parts import whole_tables

# Of one layout, so many files and bytes are read.
MOST_FILES = 12
MOST_BYTES = 6 * MEGABYTE
# A longer file is read at so many places, since it may be sorted by DER, or begin in an outage.
_PLACES = 4
_BYTES_A_ROW = 60
_FIRST_LINE_BYTES = 4096
_MOST_TITLE_ROWS = 30
_LINE_ENDS = {codecs.BOM_UTF16_LE: b"\n\0", codecs.BOM_UTF16_BE: b"\0\n"}

type _Kind = tuple[frozenset[str], str | None]


class Sample(NamedTuple):
    """A table, and the file or the excerpt of a file that it is read from."""

    file: InputFile
    table: Table

    @property
    def signal(self) -> str:
        """What `irradiance.csv` says of its columns, where they are called `time` and `value`."""
        if any(meaning_of(plain_words(name)).kind for name in self.table.headers):
            return ""
        return signal_in_name(self.table.sheet or "") or signal_in_name(self.file.name)

    @property
    def kind(self) -> _Kind:
        return frozenset(self.table.headers), meaning_of(self.signal).kind


@dataclass(eq=False)
class Layout:
    """The files that have a table with the same columns, and the top of some of those tables."""

    files: dict[str, InputFile] = field(default_factory=dict)
    tops: list[Sample] = field(default_factory=list)


class Survey:
    def __init__(self, files: Iterable[InputFile]) -> None:
        self.refusals: list[Refusal] = []
        # The files that hold no table, with the cause.
        self.others: dict[str, str] = {}
        self._tables: dict[tuple[str, int], list[Table]] = {}
        self._layouts: dict[_Kind, Layout] = defaultdict(Layout)
        alike = defaultdict(list)
        for file in files:
            for member, start in self._unpacked(file, Unpacker(file), 0):
                alike[_likeness(member, start)].append(member)
        self.paths = [file.source for group in alike.values() for file in group]
        for group in alike.values():
            self._sort(group)
        self.layouts = list(self._layouts.values())

    def samples(self, layouts: Sequence[Layout]) -> list[Sample]:
        """The tables of these layouts, from files that are spread over all of theirs."""
        files = {path: file for layout in layouts for path, file in layout.files.items()}
        chosen = spread([files[path] for path in sorted(files)], MOST_FILES)
        wanted = {layout.tops[0].kind for layout in layouts}
        samples = (each for file in chosen for each in self.read(file, MOST_BYTES // len(chosen)))
        found = [each for each in samples if each.kind in wanted]
        return found or [top for layout in layouts for top in layout.tops]

    def read(self, file: InputFile, most_bytes: int, places: int = _PLACES) -> list[Sample]:
        try:
            part = _excerpt(file, most_bytes, places)
            key = (part.source, part.size)
            if key not in self._tables:
                self._tables[key] = _tables_of(part)
            return [Sample(part, table) for table in self._tables[key] if table.cells.height]
        except RefusedError as error:
            self.others.setdefault(file.source, str(error))
            return []

    def _unpacked(
        self, file: InputFile, unpacker: Unpacker, depth: int
    ) -> Iterator[tuple[InputFile, bytes]]:
        """The file or its members, each with its first bytes."""
        try:
            start = file.read(_FIRST_LINE_BYTES)
            container = unpacker.open(file, start, start.decode("latin-1"), depth)
            if container is None:
                yield file, start
            for member in container.members if container else ():
                if not is_system_file(member.source.removeprefix(f"{file.source}/")):
                    yield from self._unpacked(member, unpacker, depth + 1)
        except RefusedError as error:
            self.refusals.append(Refusal(file.source, str(error)))

    def _sort(self, alike: list[InputFile]) -> None:
        """Puts similar files into layouts. Three stand for all if they have the same columns, and
        otherwise each half is sorted by itself."""
        tops = [self.read(file, START_BYTES, 1) for file in spread(alike, 3)]
        kinds = {frozenset(top.kind for top in each) for each in tops}
        if len(alike) > 1 and len(kinds) > 1:
            for half in (alike[: len(alike) // 2], alike[len(alike) // 2 :]):
                self._sort(half)
            return
        for top in (top for each in tops for top in each):
            layout = self._layouts[top.kind]
            layout.files |= {file.source: file for file in alike}
            layout.tops.append(top)
        if not tops[0]:
            cause = self.others.get(alike[0].source, "it has no rows")
            self.others |= {file.source: cause for file in alike}


def spread[T](items: Sequence[T], most: int) -> list[T]:
    """Up to `most` of them at even distances, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(n * (len(items) - 1) / (most - 1))] for n in range(most)]


def _tables_of(file: InputFile) -> list[Table]:
    """The file's tables. A title such as `Plant;Hill` can pass for a header, so if a later row
    looks like the real one, the file is read again with those names, as the fleet file will do."""
    tables = whole_tables(file, None)
    if len(tables) == 1 and not says(TIME, plain_words(" ".join(tables[0].headers))):
        for row in tables[0].cells.head(_MOST_TITLE_ROWS).rows():
            cells = [cell.strip() for cell in row if isinstance(cell, str)]
            if (
                len(cells) == len(row) > 1
                and says(TIME, plain_words(cells[0]))
                and not any(map(is_value, cells))
            ):
                tables = whole_tables(file, cells)
    return tables


def _likeness(file: InputFile, start: bytes) -> tuple[str, str]:
    """Equal for files whose names differ only in numbers, and which begin with the same header."""
    line = start.decode("latin-1").partition("\n")[0]
    is_header = re.search("[,;\t|]", line) and not re.search(DAY_IN_CELL, line)
    is_text = not (start.startswith((ZIP_MAGIC, OFFICE_MAGIC, PARQUET_MAGIC)) or is_json(line))
    return re.sub(r"\d+", "0", file.name), line if is_header and is_text else ""


def _excerpt(file: InputFile, most_bytes: int, places: int) -> InputFile:
    """Whole rows from several places of a long file, under its name. A workbook stays whole."""
    with file.open(only_start=True) as stream:
        start = stream.read(START_BYTES)
        text = decode(start)
        if start.startswith(PARQUET_MAGIC):
            data = _parquet_rows(start + stream.read(), most_bytes // _BYTES_A_ROW, places)
            return Member(file.source, len(data), file.modified, data)
        is_one_value = is_json(text) and not is_json_lines(text)
        if is_one_value or start.startswith((ZIP_MAGIC, OFFICE_MAGIC)):
            return file
        size = stream.seek(0, io.SEEK_END) if places > 1 else len(start) + bool(stream.read(1))
        line_end = _LINE_ENDS.get(start[:2], b"\n" if b"\n" in start else b"\r")
        if size <= most_bytes or start.count(line_end) < 4:
            return file
        length, pieces = most_bytes // places, []
        for place in range(places):
            stream.seek(place * (size - length) // max(places - 1, 1))
            piece = stream.read(length)
            piece = piece.partition(line_end)[2] if place else piece
            pieces.append(piece[: piece.rfind(line_end) + len(line_end)])
    data = b"".join(pieces)
    return Member(file.source, len(data), file.modified, data)


def _parquet_rows(data: bytes, most: int, places: int) -> bytes:
    # A damaged file is left as it is, for the reader of tables to refuse.
    with suppress(pl.exceptions.PolarsError, OSError):
        scan = pl.scan_parquet(io.BytesIO(data))
        height, length = scan.select(pl.len()).collect().item(), most // places
        if height > most:
            starts = (place * (height - length) // max(places - 1, 1) for place in range(places))
            rows = pl.concat(scan.slice(start, length).collect() for start in starts)
            rows.write_parquet(stream := io.BytesIO())
            return stream.getvalue()
    return data
