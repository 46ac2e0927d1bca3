"""Opens a file into its parts, and tells what each holds: one document, or rows."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError, UsageError
from dertrust.files import limits
from dertrust.files.columns import plain_columns
from dertrust.files.containers import BODY, Container, Member, Unpacker, is_system_file
from dertrust.files.documents import document_text
from dertrust.files.finding import InputFile
from dertrust.files.header import holds_values, is_value
from dertrust.files.json_objects import is_figure
from dertrust.files.json_tables import is_json, is_json_array, is_json_lines, is_keyed_by_unit
from dertrust.files.table import Table
from dertrust.files.tables import JSON_LINES_SUFFIXES, PARQUET_MAGIC, START_BYTES, own_tables
from dertrust.files.text import decode
from dertrust.files.workbooks import OFFICE_MAGIC, ZIP_MAGIC
from dertrust.readers.parts import (
    FIGURES_OF_A_REPORT,
    UNIT_NAME,
    Outcome,
    Part,
    count_figures,
    offline_lists,
)
from dertrust.readers.tables.holds import (
    Holds,
    Rows,
    footnotes,
    table_as_text,
    table_rows,
    text_column,
    what_it_holds,
    with_units_in_rows,
)
from dertrust.readers.tables.identity import NAME_ROLES, role_columns, with_date_order
from dertrust.readers.text.counters import DAY_COUNTER_KEY

# A whole document, or some rows of a table.
Piece = tuple[Part, str | Rows]
# Whether a telemetry source reads the file of this name.
Claims = Callable[[str], object]

_TABLE_SUFFIXES = {".csv", ".tsv", *JSON_LINES_SUFFIXES}
_DOCUMENT_SUFFIXES = {".eml", ".html", ".htm", ".md", ".xml", ".yaml", ".yml", ".ini", ".toml"}
_HOLDS_ARRAY = re.compile(r"\[\s*\{")
_LIST_OF_NAMES = re.compile(r':\s*\[\s*"[^\[\]{}]*\]')
# A unit with a section of its own must not vanish if the reader finds nothing in that section.
_NAME_AS_HEADING = re.compile(r"\n[#* ]{0,4}([A-Za-z][\w-]{0,20}\d)[*: ]{0,3}(?=\r?\n)")
# A line of names between separators, as a header is.
_HEADER_LINE = re.compile(r"^(?![\d\[<])[^\n=,;\t|]*[,;\t|](?!\s*[-\d])[^\n=]*$", re.MULTILINE)
_MOST_TITLE_LINES = 12
_MOST_TITLE_FIGURES = 8
_MOST_TABLES_TRIED = 50
_PICTURE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
_DECORATION = re.compile(r"(?i)logo|signature|icon|banner")
_REPORT = re.compile(r"(?i)report|scan|screen|photo|chart|table|figures|yield|product|generat")
_MOST_LOGO_BYTES = 100_000


class Opener:
    """Gives one file's contents piece by piece, and enters each of its parts in `outcome`."""

    def __init__(self, source: str, labels: Mapping[str, str], claims: Claims | None = None):
        self.outcome = Outcome(source)
        self._labels, self._claims = labels, claims
        self._parts: dict[str | None, Part] = {}

    def pieces(self, file: InputFile) -> Iterator[Piece]:
        return self._file(file, Part(None, file.source), Unpacker(file), 0)

    def table_pieces(self, table: Table) -> Iterator[Piece]:
        part = self._enter(Part(None, self.outcome.source))
        (table,) = with_date_order([replace(table, cells=plain_columns(table.cells))])
        return self._rows(table, what_it_holds(table, self._labels), part)

    def _enter(self, part: Part) -> Part:
        if part.name not in self._parts:
            self._parts[part.name] = part
            self.outcome.parts.append(part)
        return self._parts[part.name]

    def _file(
        self, file: InputFile, whole: Part, unpacker: Unpacker, depth: int
    ) -> Iterator[Piece]:
        entered = len(self._parts)
        try:
            start = file.read(START_BYTES)
            text = decode(start)
            if container := unpacker.open(file, start, text, depth):
                yield from self._container(container, whole, unpacker, depth)
            elif start.startswith(_PICTURE_MAGIC):
                whole.excuse = "a logo or other decoration" if _is_decoration(file) else None
                raise RefusedError("a picture, which is binary; send its figures as text")
            elif start.startswith((ZIP_MAGIC, OFFICE_MAGIC, PARQUET_MAGIC)):
                yield from self._tables(self._own_tables(file), whole)
            else:
                yield from self._text(file, text, len(start) < START_BYTES, whole)
        except RefusedError as error:
            self._enter(whole).cause = str(error)
        if len(self._parts) == entered:
            self._enter(whole)

    def _container(
        self, container: Container, whole: Part, unpacker: Unpacker, depth: int
    ) -> Iterator[Piece]:
        cover = "\n\n".join(filter(None, (container.cover, whole.cover))) or None
        members: Iterable[Member] = container.members
        texts, joins = [], []
        if container.cover is not None:
            members = list(members)
            body = self._enter(_within(whole, BODY) if members else whole)
            texts, joins = [container.cover], [body]
            yield body, container.cover
        for member in members:
            name = member.source.removeprefix(f"{whole.path}/")
            part = replace(_within(whole, name), path=member.source, cover=cover)
            if is_system_file(name):
                self._enter(part).excuse = "a hidden file, or a system's own"
            elif self._claims and not member.fault and self._claims(member.source):
                self._enter(part).claimed = member
            else:
                yield from self._file(member, part, unpacker, depth + 1)
                if texts and part.name in self._parts and (text := _short_text(member, part)):
                    texts.append(text)
                    joins.append(part)
        if len(joins) > 1:
            # One record may be split over the body and its attachments.
            joined = replace(_within(whole, "body and attachments"), labels=(), joins=joins)
            self.outcome.parts.append(joined)
            yield joined, "\n\n".join(texts)

    def _text(self, file: InputFile, text: str, is_all: bool, whole: Part) -> Iterator[Piece]:
        if _may_be_table(text, is_all, file.suffix):
            with closing(self._own_tables(file)) as tables:
                first = _first_tables(tables, text, file.suffix, self._labels)
                if first and not (is_all and _is_device_payload(text, first[-1], self._labels)):
                    yield from self._tables(chain(first, tables), whole)
                    return
        text = document_text(file, text if is_all else None)
        if "\nContent-Disposition: attachment" in text:
            whole.cause = "its attachments cannot be opened, as it lacks an email's headers"
        if is_json(text):
            whole.headings.update(dict.fromkeys(_LIST_OF_NAMES.findall(text)))
            whole.asides += offline_lists(text)
        else:
            whole.headings.update(dict.fromkeys(_NAME_AS_HEADING.findall(text)))
        yield self._enter(whole), text

    def _own_tables(self, file: InputFile) -> Generator[Table]:
        with closing(own_tables(file, None)) as tables:
            yield from (with_units_in_rows(table, self._labels) for table in tables)

    def _tables(self, tables: Iterable[Table], whole: Part) -> Iterator[Piece]:
        # A report of labels and values is one document, under however many headings it stands.
        documents: dict[str | None, tuple[Part, list[str]]] = {}
        titles: dict[str, None] = {}
        for table in with_date_order(tables):
            part, holds = _part_of(table, whole), what_it_holds(table, self._labels)
            if holds is not Holds.ONE_DOCUMENT or (table.texts is not None and table.part is None):
                yield from self._rows(table, holds, self._enter(part))
                titles |= dict.fromkeys(table.title if table.texts is None else ())
                continue
            key = table.sheet if table.texts is None else table.part
            part, texts = documents.setdefault(key, (part, []))
            self._enter(part).note_left_out(table)
            texts.append(table_as_text(table) if table.texts is None else "\n".join(table.texts))
            limits.check_size(
                "as one document, it", sum(map(len, texts)), limits.MAX_DOCUMENT_BYTES
            )
        for part, texts in documents.values():
            yield self._enter(part), "\n".join(texts)
        # What looks like a title may be the report of another unit.
        title = "\n".join(titles)
        if (figures := count_figures(title)) >= FIGURES_OF_A_REPORT:
            excuse = "a title" if figures <= _MOST_TITLE_FIGURES else None
            yield self._enter(replace(_within(whole, "title"), excuse=excuse)), title

    def _rows(self, table: Table, holds: Holds, part: Part) -> Iterator[Piece]:
        part.note_left_out(table)
        try:
            for rows in () if part.cause else table_rows(table, holds, self._labels):
                part.bad_rows += rows.bad_rows
                part.remarks |= rows.remarks
                if rows.frame.height:
                    yield part, rows
                if len(part.bad_rows) + len(part.unread_rows) > limits.MAX_BAD_ROWS:
                    most = limits.MAX_BAD_ROWS
                    raise RefusedError(f"over {most:,} rows are bad, so the rest was not read")
        except RefusedError as error:
            part.cause = str(error)


def document_texts(
    file: InputFile, labels: Mapping[str, str]
) -> dict[tuple[str | None, int | None], str]:
    """Each document by its part and row, for the commands that show or correct one."""
    texts: dict[tuple[str | None, int | None], str] = {}
    opener = Opener(file.source, labels)
    for part, piece in opener.pieces(file):
        if isinstance(piece, str):
            texts[part.name, None] = piece
        elif "text" in piece.frame.columns:
            texts |= {(part.name, row): text for row, text in piece.frame["row", "text"].rows()}
    if not texts and any(part.cause for part in opener.outcome.parts):
        raise RefusedError(str(opener.outcome.settle()[0][0]))
    return texts


def one_document(file: InputFile, part: str | None, row: int | None) -> str:
    texts = document_texts(file, {})
    if not texts:
        raise UsageError(f"{file.source} is a table of figures, not a document for the reader")
    parts = list(dict.fromkeys(name for name, _ in texts))
    part = parts[0] if part is None and len(parts) == 1 else part
    if part not in parts:
        named = ", ".join(filter(None, parts[:20]))
        hint = f"choose a document with --part, from {named}" if named else "leave out --part"
        raise UsageError(f"{file.source}: {hint}")
    rows = [number for name, number in texts if name == part]
    row = rows[0] if row is None and len(rows) == 1 else row
    if row not in rows:
        hint = f"choose one with --row, from {rows[0]} to {rows[-1]}"
        raise UsageError(f"{file.source}: {hint if rows[0] else 'leave out --row'}")
    return texts[part, row]


def _within(outer: Part, name: str) -> Part:
    path = f"{outer.name}/{name}" if outer.name else name
    return Part(path, outer.path, (*outer.labels, *name.split("/")), outer.cover)


def _part_of(table: Table, whole: Part) -> Part:
    if table.part is None:
        if table.sheet:
            whole.labels = (*whole.labels, table.sheet)
        return whole
    part = _within(whole, table.part)
    is_stacked = table.part != table.sheet and table.texts is None
    return replace(part, labels=(*part.labels, *table.title[:1])) if is_stacked else part


def _short_text(member: Member, part: Part) -> str | None:
    if member.size < limits.MEGABYTE and not part.cause and member.suffix != ".eml":
        # A workbook has been read as a part, and is no text.
        with suppress(RefusedError):
            return document_text(member)
    return None


def _is_decoration(picture: InputFile) -> bool:
    if UNIT_NAME.search(picture.name):
        return False
    is_slight = picture.size <= _MOST_LOGO_BYTES and not _REPORT.search(picture.name)
    return is_slight or _DECORATION.search(picture.name) is not None


def _may_be_table(text: str, is_all: bool, suffix: str) -> bool:
    """A quick look, which spares nearly every log the cost of being parsed as a table."""
    if suffix in _TABLE_SUFFIXES:
        return True
    if is_json(text):
        if is_json_lines(text) or is_json_array(text) or _HOLDS_ARRAY.search(text):
            return True
        return text.count("{") > 1 and (not is_all or is_keyed_by_unit(text))
    if suffix in _DOCUMENT_SUFFIXES or not any(map(text.__contains__, ",;\t|")):
        return False
    return _HEADER_LINE.search(text) is not None


def _first_tables(
    tables: Iterator[Table], text: str, suffix: str, labels: Mapping[str, str]
) -> list[Table]:
    """The first tables of a text file, or none if it is better read as one document."""
    is_object = is_json(text) and not is_json_array(text)
    is_object &= not (is_json_lines(text) or suffix in JSON_LINES_SUFFIXES)
    surely_table = not is_object and (suffix in _TABLE_SUFFIXES or is_json(text))
    first: list[Table] = []
    try:
        for table in tables:
            first.append(table)
            holds = what_it_holds(table, labels)
            if holds is Holds.TELEMETRY and (is_object or len(first) == 1):
                return first
            if surely_table or is_object:
                is_array = table.part is not None or len(first) == 1
                if holds is not Holds.ONE_DOCUMENT and (
                    surely_table or (is_array and _stands_alone_in_object(table, holds))
                ):
                    return first
            elif not _stands_alone_in_text(table, holds):
                return []
            if len(first) == _MOST_TABLES_TRIED:
                break
    except RefusedError:
        if surely_table:
            raise
        return []
    return [] if surely_table or is_object else first


def _is_device_payload(text: str, table: Table, labels: Mapping[str, str]) -> bool:
    """One answer of a device is read whole: its arrays hold readings or curves, and not DERs."""
    if not is_json(text) or is_json_lines(text) or not DAY_COUNTER_KEY.search(text):
        return False
    roles = role_columns(table, NAME_ROLES).values()
    lists_ders = any(
        table.cells[name].n_unique() > 1 for name in roles if label_key(name) != "name"
    )
    return not lists_ders and what_it_holds(table, labels) in (Holds.DOCUMENT_ROWS, Holds.TELEMETRY)


def _stands_alone_in_object(table: Table, holds: Holds) -> bool:
    """Figures around an array may qualify it, and only the reader would notice."""
    if "der_id" in role_columns(table) and sum(map(holds_values, table.cells)) > 4:
        return True
    fields = (line.partition(": ") for line in table.title)
    has_figure = any(is_figure(key, value) for key, _, value in fields)
    return holds is not Holds.DOCUMENT_ROWS and not has_figure


def _stands_alone_in_text(table: Table, holds: Holds) -> bool:
    """Prose around a table may qualify it, and only the reader would notice."""
    if holds not in (Holds.QUANTITIES, Holds.TEXT_COLUMN):
        return False
    if table.bad_rows or table.cells.is_empty() or len(table.title) > _MOST_TITLE_LINES:
        return False
    ends_in_data = any(is_value(cell.strip()) for cell in table.cells.row(-1) if cell)
    return text_column(table) is not None or (ends_in_data and not footnotes(table).any())
