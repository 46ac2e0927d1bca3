"""Turns the model's logits for one document into mentions, with their amounts, and DERs' names."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dertrust.core.quantities import (
    BASE_UNITS,
    DER_NAME,
    FAULT,
    FIGURE_MARKS,
    PERCENTAGES,
    QUANTITIES,
    RUNNING,
    UNIT_FACTORS,
    UNITLESS,
    Dimension,
)
from dertrust.parsing import numbers
from dertrust.parsing.durations import parse_duration
from dertrust.parsing.units import find_unit
from dertrust.readers.text.choosing import CERTAIN, FAINTEST_LOGIT, Mention
from dertrust.readers.text.counters import unwritten_unit
from dertrust.readers.text.excerpts import Sentences
from dertrust.readers.text.identity import TAG
from dertrust.readers.text.known_labels import weigh_known_labels
from dertrust.readers.text.lexer import STEP, Lexed, Value, clock_unit, decimal_mark_of
from dertrust.readers.text.model import MARK_LOGITS, OUTPUTS, UNIT_LOGITS, UNITS, Logits
from dertrust.readers.text.splitting import Anchor
from dertrust.readers.text.statements import hour_of_day
from dertrust.readers.text.vocabulary import LONGEST_WINDOW, subwords

# A name needs one word that the model is sure of, and takes in its plausible neighbours.
_SURE_NAME_LOGIT, _PLAUSIBLE_NAME_LOGIT = 3.0, -2.0
# Words of a fault can fail a unit with no figure to back them, so they need odds of two to one.
_SURE_FAULT_LOGIT = 0.7
# A log line's timestamp stands within so many characters before its figure.
_LONGEST_LABEL = 70
_DIMENSIONS: dict[str, Dimension] = {name: q.dimension for name, q in QUANTITIES.items()}
_DIMENSIONS["budget"] = "energy"
_NAME, _FAULT, _RUNNING, _UNITLESS = map(OUTPUTS.index, (DER_NAME, FAULT, RUNNING, UNITLESS))
_EXPECTATIONS, _SUREST_OF_EITHER = [FIGURE_MARKS.index(m) for m in ("eg", "budget")], 0.98
_LINE_END = re.compile(r" ?[A-Za-z]{0,2}\r?$", re.MULTILINE)
_TIMESTAMP = re.compile(r"\d:\d\d:\d\d|\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
_KIND_BEFORE_TAG = re.compile(
    rf"^(?i:(?:solar|wind|turbine|inverter|unit|array|site|plant) )+(?={TAG}$)"
)
_TAG_CHARACTERS = re.compile(r"[\w-]+")

# The chosen unit must be e^2, or about 7, times as likely as the next.
_UNIT_MARGIN = 2.0
# A unit that is written nowhere needs a far surer model: one that was taught that vendor's habit.
_UNWRITTEN_UNIT_HANDICAP = 4.0
_BOUND = re.compile(
    r"(?:(?<=[:=\w]) [<>≤≥]=?|[:=][<≤≥]|between|at least|at most|(?:more|less) than) ?$"
)
_RANGE_END, _RANGE_START = re.compile(r"[-–]\d"), re.compile(r"(?:\d[-–]|between \S+ and )$")
# Beside a unit with a multiplier, the plain unit cannot be assumed.
_SCALED_UNIT = re.compile(
    r"(?i)(?:unit|scale)\w*\W{1,5}(?:0\.0*1|10+) ?\*? ?k?Wh|[(\[](?:0\.0*1|10+) ?k?Wh"
)
_SIBLING_REACH, _OBJECT_REACH, _REGISTER_REACH = 60, 120, 12
# The model cannot count off `total/exp/unexp 201/144/0`.
_SLASHED = re.compile(r"(?<![\d.,])[\d.,]{1,15}/[\d.,]{1,15}(?:/[\w.,]{1,15})+")
_THOUSANDS = re.compile(r"(?i)\bin thousands? (?:of )?kWh|(?<!\d)['’]000s? ?kWh|kWh \(?['’]000")
# As in `wattHoursToday`, or a heading's `kilowatt-hours`.
_SPELT_OUT = re.compile(r"(?i)(kilo|mega|giga|)[ _-]?watts?[ _-]?(?:h|stund|or|uur)")
_OTHER_UNIT = re.compile(r" ?(?:%|[kMG]?W\b|[kM]?VAr?h?\b|[MG]J\b|°|percent\b)")
# A specific yield or an irradiation, as in `871 kWh/kWp`.
_PER = r"(?:/ ?|p(?:er|ro|ar|or) |je )([kM]W[pc]?|m2|m²)(?!\w)"
_PER_SIZE = re.compile(rf" ?(?:[kM]?Wh ?)?{_PER}")
_PER_SIZE_LABEL = re.compile(rf"Wh ?{_PER}[)\]][ \t:=|]*$")


class Tagged(NamedTuple):
    mentions: list[Mention]
    names: list[Anchor]
    layout: str


def tag_document(text: str, lexed: Lexed, logits: Logits) -> Tagged:
    weigh_known_labels(text, lexed, logits)
    return Tagged(_mentions(text, lexed, logits), _names(text, lexed, logits), _layout(lexed))


def _mentions(text: str, lexed: Lexed, logits: Logits) -> list[Mention]:
    beliefs = logits[[value.position for value in lexed.values], MARK_LOGITS]
    _pool_expectations(beliefs)
    _pass_over_registers(lexed, beliefs)
    likeliest = np.sort(beliefs, axis=1)[:, -2:].tolist()
    found = [
        (lexed.values[row], FIGURE_MARKS[column], beliefs.item(row, column), likeliest[row])
        for row, column in np.argwhere(beliefs > FAINTEST_LOGIT).tolist()
    ]
    with_unit = Counter((_DIMENSIONS.get(m), bool(v.unit)) for v, m, logit, _ in found if logit > 0)
    amounts, sentences = _Amounts(text, lexed, logits), Sentences(text)
    mentions = list(_faults(text, lexed, logits, sentences))
    for value, mark, logit, (second, first) in found:
        dimension = _DIMENSIONS.get(mark)
        running = mark == "gaag" and logits.item(value.position, _RUNNING) > 0
        try:
            _check_whole(text, value, with_unit[dimension, True] > with_unit[dimension, False])
            read = (
                amounts.of(value, dimension, running) if dimension else amounts.stated(value, mark)
            )
        except _UnusableError as error:
            read = _Amount(None, str(error), value.unit)
        # One zero may stand for several quantities; any other figure for only one.
        other = -CERTAIN if read.value == 0 else second if logit == first else first
        span = value.start, value.start + len(value.written)
        excerpt = sentences.around(value.start, value.end)
        amount, flaw, unit, bare, note = read
        mentions.append(
            Mention(mark, *span, amount, flaw, unit, *excerpt, logit, other, running, bare, note)
        )
    return mentions


def _pool_expectations(beliefs: Logits) -> None:
    """A budget stands in for `eg`, so a figure that is surely one of the two is not in doubt."""
    pair = beliefs[:, _EXPECTATIONS]
    for row in np.flatnonzero(pair.min(axis=1) > FAINTEST_LOGIT):
        either = min(float((1 / (1 + np.exp(-pair[row]))).sum()), _SUREST_OF_EITHER)
        pooled = max(math.log(either / (1 - either)), pair[row].max())
        is_likelier = np.arange(2) == pair[row].argmax()
        beliefs[row, _EXPECTATIONS] = np.where(is_likelier, pooled, FAINTEST_LOGIT)


def _pass_over_registers(lexed: Lexed, beliefs: Logits) -> None:
    """In `raw=1163  11.63 kWh`, the first figure is the second before it was scaled."""
    for row, (raw, scaled) in enumerate(pairwise(lexed.values)):
        if scaled.unit and not raw.unit and scaled.start - raw.end <= _REGISTER_REACH:
            digits = {re.sub(r"\D", "", each.written).strip("0") for each in (raw, scaled)}
            if len(digits - {""}) == len(digits) == 1 and raw.written != scaled.written:
                beliefs[row + 1] = np.maximum(beliefs[row], beliefs[row + 1])
                beliefs[row] = FAINTEST_LOGIT


def _faults(text: str, lexed: Lexed, logits: Logits, sentences: Sentences) -> Iterator[Mention]:
    """Each run of words that says that the unit is out of order. Its `note` quotes them."""
    marked = np.flatnonzero(logits[:, _FAULT] > 0)
    for run in np.split(marked, np.flatnonzero(np.diff(marked) > 1) + 1) if len(marked) else ():
        start, end = lexed.spans[run[0]][0], lexed.spans[run[-1]][1]
        words, logit = " ".join(text[start:end].split()), float(logits[run, _FAULT].max())
        if logit > _SURE_FAULT_LOGIT and words:
            excerpt = sentences.around(start, end)
            yield Mention(FAULT, start, end, 0.0, None, None, *excerpt, logit, -CERTAIN, note=words)


def _check_whole(text: str, value: Value, usually_has_unit: bool) -> None:
    """A log line that ends without its unit, or JSON without its brace, may have lost digits."""
    if value.kind != "number" or value.unit or not _LINE_END.match(text, value.end):
        return
    ends_json = len(text) - value.end < 3 and text.startswith("{") and "}" not in text[-3:]
    line = text[max(value.start - _LONGEST_LABEL, 0) : value.start].rpartition("\n")[2]
    if (usually_has_unit and _TIMESTAMP.search(line)) or ends_json:
        raise _UnusableError("its line is cut")


def _names(text: str, lexed: Lexed, logits: Logits) -> list[Anchor]:
    runs: list[tuple[int, int, float]] = []
    for index in np.flatnonzero(logits[:, _NAME] > _PLAUSIBLE_NAME_LOGIT).tolist():
        (start, end), logit = lexed.spans[index], logits.item(index, _NAME)
        first = text[start : start + 1]
        if not first.isalnum() or (logit < 0 and not first.isupper()):
            continue
        if runs and text[runs[-1][1] : start] in ("", " ", "-", "_"):
            start, _, earlier = runs.pop()
            logit = max(logit, earlier)
        runs.append((start, end, logit))
    names = []
    for start, end, logit in runs:
        if logit <= _SURE_NAME_LOGIT:
            continue
        # The model may mark only part of a tag.
        start -= len(_tag_at_start(text[max(start - 30, 0) : start][::-1]))
        if name := _as_name(text[start:end] + _tag_at_start(text[end : end + 30])):
            names.append((start, name))
    return names


def _tag_at_start(text: str) -> str:
    return found[0] if (found := _TAG_CHARACTERS.match(text)) else ""


@lru_cache(maxsize=1024)
def _as_name(marked: str) -> str | None:
    return _KIND_BEFORE_TAG.sub("", marked.strip()) if re.search(r"[^\W\d]", marked) else None


def _layout(lexed: Lexed) -> str:
    """The same for documents that put the same words before their numbers."""
    labels = set()
    for value in lexed.values:
        before = lexed.words[max(value.position - 3, 0) : value.position]
        if value.kind != "zero":
            labels.add(next((word for word in reversed(before) if word.isalpha()), ""))
    return f"{zlib.crc32(' '.join(sorted(labels)).lower().encode()):08x}"


def _spelt_out(text: str) -> list[str]:
    if "watt" not in text.lower():
        return []
    symbols = (f"{prefix[:1].lower()}wh" for prefix in _SPELT_OUT.findall(text))
    return list(filter(None, map(find_unit, symbols)))


class _UnusableError(Exception):
    """A figure that the model wants, and that gives no value."""


class _Amount(NamedTuple):
    """These fields are a mention's."""

    value: float | None
    flaw: str | None = None
    unit: str | None = None
    bare_figure: float | None = None
    note: str | None = None


class _Amounts:
    """One document's figures, which share its decimal mark and the units that it names."""

    def __init__(self, text: str, lexed: Lexed, logits: Logits) -> None:
        self._text, self._lexed, self._logits = text, lexed, logits
        self._lowered = text.lower()

    def stated(self, value: Value, mark: str) -> _Amount:
        """A percentage, or the hour of the day."""
        if mark not in PERCENTAGES:
            hour = hour_of_day(self._text[value.start : value.end + 6])
            return _Amount(hour, "it is no time of day" if hour is None else None)
        if value.kind != "number" or value.unit:
            raise _UnusableError(f"'{value.written}' is no percentage")
        number = self._number(value, "energy")
        if self._text.startswith("(", value.start - 1) and mark == "variance":
            # Accountants bracket a negative figure, and others any figure.
            number = min(number, 0)
        has_sign = re.match(r" ?(?:%|p[eo]r|pct|pro)", self._text[value.end : value.end + 4])
        is_share = not has_sign and 0 < abs(number) <= 1 and mark in ("availability", "attained")
        return _Amount(100 * number if is_share else number)

    def of(self, value: Value, dimension: Dimension, running: bool) -> _Amount:
        if value.kind == "zero":
            return _Amount(0.0)
        if value.kind == "duration":
            if dimension != "time":
                raise _UnusableError(f"'{value.written}' is a duration")
            hours, named = self._hours(value)
            return _Amount(hours, unit=named)
        self._check_is_one_figure(value)
        number = self._number(value, dimension)
        if dimension == "energy" and (each := self._per_size(value)):
            raise _UnusableError(f"'{value.written}' is per {each[1]}")
        if not value.unit and (other := _OTHER_UNIT.match(self._text, value.end)):
            raise _UnusableError(f"'{value.written}' is in {other[0].strip()}")
        if number == 0 or (dimension == "count" and not value.unit):
            return _Amount(number, unit=value.unit)
        if dimension == "energy" and not value.unit and (scaled := self._own_step(value)):
            factor = (
                float(scaled["step"]) * UNIT_FACTORS[dimension][find_unit(scaled["unit"]) or ""]
            )
            return _Amount(number * factor, unit=f"{scaled['step']} {scaled['unit']}")
        if running and not value.unit and self._lacks_unit(value):
            if shown := unwritten_unit(self._text, value.start, number):
                return _Amount(number * shown[0], bare_figure=number, note=shown[1])
            flaw = f"nothing shows the unit of the day counter '{value.written}'"
            return _Amount(None, flaw, bare_figure=number)
        unit, written = (
            (find_unit(value.unit) or "", value.unit)
            if value.unit
            else self._unit_elsewhere(value, dimension)
        )
        if unit not in UNIT_FACTORS[dimension]:
            raise _UnusableError(f"'{value.written}' is in {written}")
        if unit == "kWh" and not value.unit and self._is_in_thousands:
            unit = written = "MWh"
        return _Amount(number * UNIT_FACTORS[dimension][unit], unit=written)

    def _check_is_one_figure(self, value: Value) -> None:
        text, start = self._text, value.start
        # Most figures follow their label's own mark, and so no bound and no other figure.
        is_labelled = text.endswith((":", ": "), 0, start)
        if not is_labelled and (bound := _BOUND.search(text, max(start - 14, 0), start)):
            raise _UnusableError(f"'{bound[0].strip(':= ')} {value.written}' is only a bound")
        ends_range = not is_labelled and _RANGE_START.search(text, max(start - 24, 0), start)
        if ends_range or _RANGE_END.match(text, start + len(value.written)):
            raise _UnusableError(f"'{value.written}' is one end of a range")
        if start in self._slashed:
            raise _UnusableError(f"'{value.written}' is one of several between slashes")

    def _per_size(self, value: Value) -> re.Match[str] | None:
        label = max(value.start - _SIBLING_REACH, 0), value.start
        return _PER_SIZE.match(self._text, value.end) or _PER_SIZE_LABEL.search(self._text, *label)

    def _own_step(self, value: Value) -> re.Match[str] | None:
        """The scaled unit of the figure's own small object, or else of its line."""
        if not self._has_step:
            return None
        before = self._text[max(value.start - _OBJECT_REACH, 0) : value.start]
        after = self._text[value.end : value.end + _OBJECT_REACH]
        opening, closing = re.search(r"\{[^{}]*$", before), re.match(r"[^{}]*\}", after)
        if opening and closing:
            own = opening[0] + closing[0]
        else:
            own = before.rpartition("\n")[2] + after.partition("\n")[0]
        return STEP.search(own) if own.lower().count("wh") == 1 else None

    def _lacks_unit(self, value: Value) -> bool:
        """Where the text names none at all, only a model that was taught this device may say."""
        near = max(value.start - _SIBLING_REACH, 0), value.end + _SIBLING_REACH
        named = UNIT_FACTORS["energy"].keys() & self._written_units.keys()
        belief = self._logits.item(value.position, _UNITLESS)
        return bool(_SCALED_UNIT.search(self._text, *near)) or belief > (
            0 if named else -_UNWRITTEN_UNIT_HANDICAP
        )

    def _hours(self, value: Value) -> tuple[float, str]:
        unit = clock_unit(self._text, self._lexed, value)
        hours = parse_duration(value.written, unit)
        if hours is None:
            raise _UnusableError(f"'{value.written}' is in {unit}, so it is ambiguous")
        named = " ".join(filter(None, map(find_unit, re.findall("[a-z]+", value.written.lower()))))
        return hours, named or (unit if value.written.count(":") == 1 else "h")

    def _number(self, value: Value, dimension: Dimension) -> float:
        mark: str | None = "."
        if re.search(r"[.,]\d{3}", value.written):
            mark = numbers.mark_of_count(value.written) if dimension == "count" else None
            mark = mark or self._decimal_mark
        number = numbers.parse_number(value.written, mark)
        if number is None:
            raise _UnusableError(
                f"'{value.written}' is ambiguous: the text shows no one decimal mark"
            )
        if math.isinf(number):
            raise _UnusableError(f"'{value.written}' is too large")
        return number

    @cached_property
    def _slashed(self) -> set[int]:
        """Of `0/0/0` it does not matter which is which."""
        lists = (each for each in _SLASHED.finditer(self._text) if each[0].strip("0/.,"))
        return {at for each in lists for at in range(*each.span())}

    # Each of these first looks for a plain piece of its pattern, which is many times quicker.

    @cached_property
    def _has_step(self) -> bool:
        return "wh" in self._lowered and bool(STEP.search(self._text))

    @cached_property
    def _is_in_thousands(self) -> bool:
        has_piece = "000" in self._lowered or "thousand" in self._lowered
        return has_piece and bool(_THOUSANDS.search(self._text))

    @cached_property
    def _decimal_mark(self) -> str | None:
        return decimal_mark_of(self._text, self._lexed)

    @cached_property
    def _written_units(self) -> dict[str, str]:
        written = {
            unit: word if find_unit(word) else unit if unit.endswith("Wh") else part
            for word in dict.fromkeys(self._lexed.words)
            for part in subwords(word)
            if (unit := find_unit(part))
        }
        return {unit: unit for unit in _spelt_out(self._text)} | written

    def _unit_elsewhere(self, value: Value, dimension: Dimension) -> tuple[str, str | None]:
        """The unit in a label, heading or note. The model chooses, favouring those written."""
        written = [unit for unit in UNIT_FACTORS[dimension] if unit in self._written_units]
        # In a long text the model may not have seen the only place that names the unit.
        unseen = dimension == "energy" and written and len(self._lexed.words) > LONGEST_WINDOW // 2
        key = self._text[max(value.start - _SIBLING_REACH, 0) : value.start].rpartition("\n")[2]
        in_key = _spelt_out(key) if dimension == "energy" else []
        favoured = in_key or (*written, BASE_UNITS[dimension])
        logits = dict(zip(UNITS, self._logits[value.position, UNIT_LOGITS].tolist(), strict=True))
        beliefs = {
            unit: logits[unit] - (0 if unit in favoured else _UNWRITTEN_UNIT_HANDICAP)
            for unit in (written if unseen else UNIT_FACTORS[dimension])
        }
        *others, unit = sorted(beliefs, key=beliefs.__getitem__)
        if others and beliefs[unit] - beliefs[others[-1]] < _UNIT_MARGIN:
            raise _UnusableError(f"'{value.written}' could be in {unit} or {others[-1]}")
        return unit, self._written_units.get(unit)
