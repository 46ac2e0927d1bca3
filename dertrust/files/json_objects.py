"""JSON text as objects that lose nothing: repeated keys are kept, and keys may name units."""

import json
import re
from collections.abc import Sequence
from itertools import accumulate, combinations
from string import digits
from typing import Any

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.files.columns import column_of
from dertrust.files.header import count_quantity_labels
from dertrust.files.limits import MAX_JSON_CONTAINERS, MAX_NESTING, check_count
from dertrust.parsing import dates

Fields = dict[str, Any]

NESTED = {dict, list}
# It is added to a key that an object has already. A label means the same with it as without.
REPEAT_MARK = " "
# How a key or a status says that a unit gave no figures.
OFFLINE = (
    r"off.?line|down|dead|tripped|faulted|unreachable|out.?of.?service|not.?reporting|no.?data"
)

_ALL_BUT_BRACKETS = r'(?:[^\[\]{}"]|"(?:[^"\\]|\\.)*"?)+'
_FIGURE = re.compile(r"-?\d[\d.,]* ?[A-Za-z]*")
_BOOKKEEPING = re.compile(r"(?i)(^|[._])(count|total|page|size|limit|offset|version|status|id)$")
# With this many figures an object is a report, whatever it calls them.
_REPORT_FIGURES = 6
_SAYS_OFFLINE = re.compile(rf"(?i){OFFLINE}")
_SAYS_STATE = re.compile(r"(?i)status|state|error|alarm|note|comment|remark|next|link|comms|grid")
_MOST_COMPARED = 10
_NAMES_UNIT = re.compile(
    r"(der|unit|asset|turbine|inverter|device)(id|name)|der|asset|turbine|inverter"
)
# Keys of several sets of figures for one unit: its periods, or versions of one period.
_NO_UNIT = re.compile(
    rf"(?i){dates.DAY}|{dates.MONTH}|{dates.WEEK}|{dates.COMPACT_DAY}|^20\d\d$|\d:\d\d|(?<![a-z])(?:"
    rf"{dates.MONTH_NAME}|(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)?day|daily|week(?:ly)?"
    r"|month(?:ly)?|year(?:ly)?|annual|[wmqy]td|q[1-4]|lifetime|cumulative|period|current|previous"
    r"|prior|prev|this|last|latest|actuals?|budget|plan|forecast|target|original|corrected|revised"
    r"|raw|before|after|totals?|summary|average|meta(?:data)?|status|data|values|metrics|limits"
    r"|thresholds)(?![a-z])"
)


def check_nesting(text: str) -> None:
    containers = text.count("{") + text.count("[")
    if containers > MAX_NESTING:
        check_count("objects and arrays in one JSON value", containers, MAX_JSON_CONTAINERS)
        brackets = column_of([text]).str.replace_all(_ALL_BUT_BRACKETS, "").item()
        depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
        check_count("levels of nesting", max(depths, default=0), MAX_NESTING)


def _object(pairs: Sequence[tuple[str, Any]]) -> Fields | list[Fields]:
    """JSON lets the last of two equal keys win, which would lose a unit or a figure."""
    fields = dict(pairs)
    if len(fields) == len(pairs):
        return fields
    # Where most keys come again, several objects have run together.
    restarts = len(fields) > 2 and 2 * len(fields) <= len(pairs) + 1
    objects: list[Fields] = [{}]
    for key, value in pairs:
        if restarts and key == pairs[0][0] and objects[-1]:
            objects.append({})
        fields = objects[-1]
        if type(value) is list and type(fields.get(key)) is list:
            fields[key] += value
            continue
        for _ in range(MAX_NESTING):
            if fields.setdefault(key, value) == value:
                break
            key += REPEAT_MARK
        else:
            raise RefusedError(f"the key '{key.strip()}' is repeated over {MAX_NESTING} times")
    return objects if len(objects) > 1 else objects[0]


# Not strict, so that a raw tab or line end may stand in a string.
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def parse(text: str) -> Any:
    check_nesting(text)
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        raise RefusedError(f"not valid JSON: {error}") from error


def flatten(item: Fields, prefix: str = "") -> Fields:
    flat: Fields = {}
    for key, value in item.items():
        if isinstance(value, dict) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def is_figure(key: str, value: Any) -> bool:
    """Whether a field states an amount, and not a name, a date or a count of pages."""
    is_number = type(value) in (int, float) or (type(value) is str and _FIGURE.fullmatch(value))
    return bool(is_number) and not _BOOKKEEPING.search(key)


def is_report(fields: Fields, by_labels_only: bool = False) -> bool:
    if count_quantity_labels(key.rpartition(".")[2] for key in fields) > 1:
        return True
    return (
        not by_labels_only
        and sum(map(is_figure, fields, fields.values(), strict=True)) >= _REPORT_FIGURES
    )


def with_keyed_units_as_rows(item: Fields, in_array: bool) -> Fields:
    """`{"Roof": {...}, "Barn": {...}}` becomes an array of objects with a `der_id`, at any depth.
    With no such keys, `item` itself is returned."""
    objects = {key: value for key, value in item.items() if type(value) is dict}
    if not objects:
        return item
    inner = {key: with_keyed_units_as_rows(value, in_array) for key, value in objects.items()}
    changed = {key: value for key, value in inner.items() if value is not objects[key]}
    units = _unit_keys(item | changed, in_array)
    if not (units or changed) or _has_name(item):
        return item
    rest = {key: value for key, value in (item | changed).items() if key not in units}
    rows = [{"der_id": key.strip(), **inner.get(key, {"status": item[key]})} for key in units]
    return rest | {"ders" + REPEAT_MARK * ("ders" in rest): rows} if rows else rest


def _unit_keys(item: Fields, in_array: bool) -> list[str]:
    """The keys of reports with the same fields, and of the units beside them that have none."""
    objects = {key: value for key, value in item.items() if type(value) is dict and value}
    pairs = combinations([*objects.values()][:_MOST_COMPARED], 2)
    if not any(_are_alike(*pair) for pair in pairs) and not any(map(_is_silent, item.values())):
        return []
    # The rows of a series may hold six readings for each phase or string, which are no reports.
    reports = {
        key: value
        for key, value in objects.items()
        if not _NO_UNIT.search(key) and is_report(flatten(value), by_labels_only=in_array)
    }
    if not reports or any(map(_has_name, reports.values())):
        return []
    first, fullest = max(reports.items(), key=lambda each: len(each[1]))
    others = {key: value for key, value in item.items() if not _NO_UNIT.fullmatch(key)}
    silent = [key for key, value in others.items() if _is_silent(value) and _is_like(key, first)]
    if sum(_are_alike(value, fullest) for value in reports.values()) < 2:
        # Beside one report, `"Alarms": null` is no unit, but `"INV2": null` beside INV1 is.
        numbered = first.rstrip(digits)
        silent = [
            k for k in silent if k.rstrip(digits) == numbered or (k in objects and not k.islower())
        ]
        if not silent:
            return []
    alike = {key for key in others.keys() & objects if _are_alike(objects[key], fullest)}
    units = {*reports, *silent, *alike}
    return [key for key in item if key in units]


def _are_alike(first: Fields, second: Fields) -> bool:
    return 2 * len(first.keys() & second.keys()) > min(len(first), len(second))


def _is_like(key: str, other: str) -> bool:
    """Whether two keys are spelt alike, as `Roof` and `Barn` are, but not `Roof` and `error`."""
    return key.islower() == other.islower() and not _SAYS_STATE.search(key)


def _is_silent(value: Any) -> bool:
    """Whether it is what stands for a unit that sent no figures: nothing, or `offline`."""
    if type(value) is dict:
        return not value or (len(value) < 4 and any(v and _is_silent(v) for v in value.values()))
    return value is None or (type(value) is str and _SAYS_OFFLINE.fullmatch(value) is not None)


def _has_name(item: Fields) -> bool:
    names = (key for key, value in item.items() if type(value) not in NESTED)
    return any(_NAMES_UNIT.fullmatch(label_key(key)) for key in names)
