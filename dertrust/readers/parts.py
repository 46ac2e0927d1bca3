"""The parts of a file, and what has come of each: read, refused by name, or passed over.

A part is entered here as soon as it is found, and only `Outcome.settle` decides its fate. So no
reader can drop one in silence.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import digits

from dertrust.files.finding import InputFile, Refusal
from dertrust.files.json_objects import OFFLINE
from dertrust.files.limits import MEGABYTE
from dertrust.files.table import Table

NO_RECORD = "no record found: it states none of the 11 quantities"
_ONLY_NAMED = "no record found for {}, which it names"
FIGURES_OF_A_REPORT = 3

# PV-43, INV2, T07, DER_SOLAR_001 or Turbine 3, but not `wind 12 m/s` or `PV 2026`.
UNIT_NAME = re.compile(
    r"(?<![^\W_])(?:(?:pv|wtg?|inv|inverter|turbine|wea|wec|der|unit|solar|wind)(?:[-_][a-z]+)?[-_]?"
    r"|(?:pv|wtg|inverter|turbine|unit) (?!\d{4})|(?<!\d)t)\d+(?![^\W_]|:\d)",
    re.IGNORECASE,
)
# Any letters with a number, such as SF-09. It is taken for a unit beside records of SF-01.
_NUMBERED_NAME = re.compile(r"(?<![^\W_])[^\W\d_]+(?:[-_][^\W\d_]+){0,3}[-_]?\d+(?![^\W_]|:\d)")
# An amount of energy or time, or a number that fills a cell or a field.
_FIGURE = re.compile(
    r"\d ?(?:[kMG]?Wh|h)\b|(?<=[\t|;,:=]) *\"?-?\d[\d.]*\"? *(?=[\t|;,}]|\r?$)", re.MULTILINE
)
# These name a unit whatever it is called: `"offline": ["Barn"]`, and `Barn tripped all day`.
_UNITS = r"[_ ]?(?:(?:unit|der|inverter|turbine|device|asset|id)s?)?[_ ]?"
_OFFLINE_LIST = re.compile(rf"(?i)\b{_UNITS}(?:{OFFLINE}){_UNITS}\"?\s*:\s*\[([^\[\]{{}}]*)\]")
_OFFLINE_REMARK = re.compile(
    r"(?i)^\W*(?:(?:notes?|remarks?|comments?|nb)\W+)?((?!no\b|none|nothing)[\w-]+(?: [\w-]+)??)"
    r"(?: (?:was|is|went|has been) (?:off.?line|down|dead|out of service)| tripped| offline)\b"
)
_BASE64_LINE = re.compile(r"^[A-Za-z0-9+/]{60,}\s*$", re.MULTILINE)
_KINDS_OF_UNIT = {"the", "it", "unit", "inverter", "turbine", "plant", "site", "grid", "logger"}
_MOST_ROWS_NAMED = 5


@dataclass(slots=True, eq=False)
class Part:
    """One document or table, or a file in the file that gave neither."""

    # Its path in the file, such as `units.zip/june.xlsx/North`. None if it is the whole file.
    name: str | None
    # The source of the innermost file that holds it.
    path: str
    # The names that may say whose it is: its folders, file, sheet or title, outermost first.
    labels: Sequence[str] = ()
    # The headers and body of the email that it came with.
    cover: str | None = None
    # For the whole text of an email: its body and attachments, which are also read one by one.
    joins: Sequence[Part] = ()

    has_record: bool = False
    is_read_with_others: bool = False
    # It is left unread for a telemetry source.
    claimed: InputFile | None = None
    # Why it, or the rest of it, could not be read.
    cause: str | None = None
    # Why it may be passed over although it was not read, as a logo may.
    excuse: str | None = None
    bad_rows: list[tuple[int, str]] = field(default_factory=list)
    # Text that no record was read from, kept to see whether it names a unit that has none:
    # totals, comments and footnotes by their row, and what stands beside the rows of JSON.
    remarks: dict[int, str] = field(default_factory=dict)
    asides: list[str] = field(default_factory=list)
    # The same for a title or a report's own lists, which may also name its plant or its inverters.
    headings: dict[str, None] = field(default_factory=dict)
    # The rows and the text in which the reader found no record.
    unread_rows: list[int | None] = field(default_factory=list)
    unread_text: str = ""

    def note_left_out(self, table: Table) -> None:
        self.bad_rows += table.bad_rows
        self.remarks |= table.remarks
        self.asides += table.asides
        self.headings |= dict.fromkeys(table.title)

    def note_unread(self, row: int | None, text: str) -> None:
        self.unread_rows.append(row)
        if len(self.unread_text) < MEGABYTE:
            self.unread_text += f"{text}\n"


@dataclass(eq=False)
class Outcome:
    """One file's parts."""

    source: str
    parts: list[Part] = field(default_factory=list)
    # The DERs that have a record, and their sites.
    ders: set[str] = field(default_factory=set)

    def settle(self) -> tuple[list[Refusal], list[Refusal]]:
        """What is refused, and what is passed over with the reason."""
        refused: list[Refusal] = []
        passed: list[Refusal] = []
        has_records = any(part.has_record or part.claimed for part in self.parts)
        for part in self.parts:
            if part.has_record:
                rows = [*part.bad_rows, *((row, NO_RECORD) for row in part.unread_rows)]
                rows.sort(key=lambda each: each[0] or 0)
                rows += [(None, part.cause)] if part.cause else []
                refused += [Refusal(self.source, cause, row, part.name) for row, cause in rows]
                if part.remarks:
                    passed.append(Refusal(self.source, _of_remarks(part.remarks), None, part.name))
            elif part.claimed or part.joins:
                continue
            elif cause := self._cause_to_refuse(part, has_records):
                refused.append(Refusal(self.source, cause, None, part.name))
            elif not part.is_read_with_others:
                reason = part.excuse or "it holds no record"
                passed.append(Refusal(self.source, reason, None, part.name))
        if has_records:
            refused += self._mentions_without_record()
        return (refused if refused or has_records else [Refusal(self.source, NO_RECORD)]), passed

    def _mentions_without_record(self) -> Iterator[Refusal]:
        """A refusal for each unit that is only mentioned beside the records of others."""
        reported: set[str] = set()
        for part in self.parts:
            texts: list[tuple[int | None, str, bool]] = [
                *((row, text, False) for row, text in part.remarks.items()),
                *((None, text, False) for text in part.asides),
                *((None, text, True) for text in part.headings),
            ]
            for row, text, only_siblings in texts:
                for name in self._unknown_units(text, only_siblings):
                    if _key(name) not in reported:
                        reported.add(_key(name))
                        yield Refusal(self.source, _ONLY_NAMED.format(name), row, part.name)

    def _cause_to_refuse(self, part: Part, has_records: bool) -> str | None:
        """Why a part with no record is refused. None if no unit can be hidden in it."""
        if part.cause:
            return None if part.excuse and has_records else part.cause
        if part.bad_rows:
            return "row {}: {}".format(*part.bad_rows[0])
        if part.excuse:
            return None
        if len(self.parts) == 1:
            return NO_RECORD
        if not part.is_read_with_others:
            is_report = count_figures(part.unread_text) >= FIGURES_OF_A_REPORT
            if (
                is_report
                or _BASE64_LINE.search(part.unread_text)
                or len(part.unread_text) >= MEGABYTE
            ):
                return NO_RECORD
            if part.labels and (name := UNIT_NAME.search(part.labels[-1])):
                return f"no record found, though it is named for {name[0]}"
        return next(map(_ONLY_NAMED.format, self._unknown_units(part.unread_text)), None)

    def _unknown_units(self, text: str, only_siblings: bool = False) -> Iterator[str]:
        """The units that `text` names and that have no record. A sibling's name differs only by
        its number from one that has a record."""
        if self._waits_for_telemetry:
            return
        if not (only_siblings or _names_in(text)):
            said = _OFFLINE_REMARK.findall(text)
            yield from (name for name in said if self._known_words.isdisjoint(_words(name)))
        for names in _OFFLINE_LIST.findall(text):
            listed = (name.strip("\"' \t\r\n") for name in names.split(","))
            yield from (name for name in listed if name and _key(name) not in self._known_units)
        for name in _names_in(text):
            is_sibling = _key(name).rstrip(digits) in self._known_stems
            is_unit = is_sibling or (not only_siblings and UNIT_NAME.fullmatch(name))
            if is_unit and _key(name) not in self._known_units:
                yield name

    @cached_property
    def _waits_for_telemetry(self) -> bool:
        return any(part.claimed for part in self.parts)

    @cached_property
    def _known_units(self) -> set[str]:
        return {_key(name) for der in self.ders for name in (der, *_names_in(der))}

    @cached_property
    def _known_words(self) -> set[str]:
        """A remark may call a unit that has a record by a word of its name, or by its kind."""
        return _KINDS_OF_UNIT.union(*map(_words, self.ders))

    @cached_property
    def _known_stems(self) -> set[str]:
        return {key.rstrip(digits) for key in self._known_units if key[-1:].isdigit()}


def _names_in(text: str) -> list[str]:
    return UNIT_NAME.findall(text) + _NUMBERED_NAME.findall(text)


def _words(text: str) -> list[str]:
    return text.lower().split()


def offline_lists(text: str) -> list[str]:
    return [found[0] for found in _OFFLINE_LIST.finditer(text)] if "[" in text else []


def count_figures(text: str) -> int:
    return len(_FIGURE.findall(text))


def _key(name: str) -> str:
    """A spelling in which `PV-07` and `pv 7` are equal."""
    return re.sub(r"[\W_]+0*|(?<=\D)0+(?=\d)", "", name.lower())


def _of_remarks(rows: dict[int, str]) -> str:
    shown = ", ".join(map(str, sorted(rows)[:_MOST_ROWS_NAMED]))
    more = f" and {len(rows) - _MOST_ROWS_NAMED:,} more" if len(rows) > _MOST_ROWS_NAMED else ""
    return f"the total or remark in row {shown}{more}"
