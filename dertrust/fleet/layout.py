"""The parts of a fleet entry that say where in a file each thing stands."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dertrust.fleet.states import Meaning, State
from dertrust.parsing.dates import DateOrder
from dertrust.settings import Settings

DER_PLACEHOLDER = "{der}"


def _as_text(value: Any) -> Any:
    """YAML reads the name `7` as a number, and the cell `true` as a boolean."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _column_alone(value: Any) -> Any:
    return {"column": value} if isinstance(value, str) else value


def zone_name(zone: str) -> str:
    """An IANA name. A whole-hour offset such as `UTC+1` is a clock with no daylight saving."""
    if fixed := re.fullmatch(r"(?:UTC|GMT)?([+-])0?(\d{1,2})(?::?00)?", zone):
        # The signs of the Etc zones are reversed.
        zone = f"Etc/GMT{'-' if fixed[1] == '+' else '+'}{fixed[2]}"
    try:
        ZoneInfo(zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(
            f"unknown time zone '{zone}'; write a name such as Europe/Paris, or UTC+1"
        ) from None
    return zone


def _one_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if groups != 1:
        raise ValueError("put one group (...) around the part that is the name")
    return pattern


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Zone = Annotated[Text, AfterValidator(zone_name)]
Pattern = Annotated[str, AfterValidator(_one_group)]
# A row matches if, in each named column, it holds one of the listed values.
RowFilter = dict[Text, Texts]


class Name(Settings):
    """Where the name of a DER or a site stands: in a column, a title row or the file's path."""

    column: Text | None = None
    title: Pattern | None = None
    path: Pattern | None = None
    # The part of the column's text that is the name.
    pattern: Pattern | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(place is not None for place in (self.column, self.title, self.path)) != 1:
            raise ValueError("give one of column, title and path")
        return self


class Time(Settings):
    """The timestamps of a file. Several columns, such as a date and a time, are read as one."""

    column: Texts = Field(min_length=1)
    zone: Zone | None = None
    # As for strftime, or only `day-first` or `month-first`.
    format: str | None = None
    # The zone of timestamps that carry no offset, if that is not the DER's own.
    written_in: Zone | None = None
    marks: Literal["start", "end"] = "start"
    interval_minutes: float | None = Field(default=None, ge=1 / 60, le=1440)

    @property
    def date_order(self) -> DateOrder | None:
        return next((order for order in get_args(DateOrder) if order == self.format), None)


class Placed(Settings):
    """Something that stands in the source's own files, unless it names others."""

    files: Texts | None = None
    time: Time | None = None
    der_id: Text | Name | None = None
    where: RowFilter = Field(default_factory=dict)


class Signal(Placed):
    """A column of readings, or in a wide file one column per DER."""

    column: Text | None = None
    columns: dict[Text, Text] | str | None = None
    # Left out, it is taken from the header.
    unit: str | None = None
    # For a meter that counts generation as negative, or a logger that writes tenths.
    scale: float = 1.0
    # Values that mean "no reading", beyond the usual ones.
    sentinels: Annotated[tuple[float, ...], BeforeValidator(_as_list)] = ()
    # In the rows that do not match, the signal is 0.
    only_when: RowFilter = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_way_to_find_columns(self) -> Self:
        if (self.column is None) == (self.columns is None):
            raise ValueError("give either column or columns")
        if isinstance(self.columns, str) and self.columns.count(DER_PLACEHOLDER) != 1:
            raise ValueError(f"columns must hold {DER_PLACEHOLDER} once, where the name stands")
        return self


class Counter(Signal):
    """A running total of energy. Left unsaid, `resets` is seen from the readings."""

    resets: Literal["daily", "never"] | None = None


class Duration(Settings):
    """How long an event lasts: hours:minutes:seconds, or a number of `unit`."""

    column: Text
    # Left out, it is taken from the header.
    unit: Literal["s", "min", "h", "d"] | None = None


class Events(Placed):
    """A log of events with an end or a duration, or with neither a log of state changes."""

    end: Texts | None = None
    duration: Annotated[Duration | None, BeforeValidator(_column_alone)] = None
    category: Text | None = None
    code: Text | None = None
    categories: dict[Text, Meaning] = Field(default_factory=dict)
    codes: dict[Text, Meaning] = Field(default_factory=dict)
    # What a row means if neither its code nor its category says.
    otherwise: Meaning | None = None
    # Codes that begin a state, which then lasts until the next of them or the next stop.
    starts: dict[Text, State] = Field(default_factory=dict)
    # Only the rows that match, and those in `starts`, bear on the unit's state.
    stops: RowFilter = Field(default_factory=dict)
    # The rows that are unexpected messages. All others are expected.
    unexpected: RowFilter = Field(default_factory=dict)

    @property
    def has_ends(self) -> bool:
        return bool(self.end or self.duration)

    @model_validator(mode="after")
    def _rows_have_a_meaning(self) -> Self:
        if (self.codes or self.starts) and self.code is None:
            raise ValueError("codes and starts need `code`, the column that holds them")
        if self.categories and self.category is None:
            raise ValueError("categories needs `category`, the column that holds them")
        if not (self.category or self.codes or self.starts or self.otherwise or self.unexpected):
            raise ValueError("say what the rows mean: give category, or code with codes")
        return self


class PowerCurve(Settings):
    """A file of resource against power. With `fit`, it is made once from that period's readings."""

    file: Path
    fit: tuple[date, date] | None = None

    @model_validator(mode="after")
    def _period_runs_forward(self) -> Self:
        if self.fit and self.fit[0] > self.fit[1]:
            raise ValueError("fit is [first day, last day]")
        return self
