"""A device's day counter: its unit where none is written, and when it was read."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dertrust.parsing import dates
from dertrust.readers.text.statements import hour_of_day

_OF_THE_DAY = (
    r"today|daily|\bday|(?<=[\W_e])day|heute|tages|jour|hoy|diari|oggi|giorn|vandaag|\bdag"
)
_ENERGY = r"energ|yield|gen|prod|pv|solar|wh|watt|ertrag|opbrengst"
# Such as `E_Today`, `dailyYield` or `Tagesertrag`. It only sends JSON to the model, which decides.
DAY_COUNTER_KEY = re.compile(
    rf'(?i)(?:{_OF_THE_DAY})[^"\n]{{0,20}}(?:{_ENERGY})'
    rf'|(?:{_ENERGY})[^"\n]{{0,20}}(?:{_OF_THE_DAY})'
    r'|\b(?:e(?:ac)?|yield|energy)[ _-]?(?:to)?day|"today"'
)

_KWH_IN = {"Wh": 1e-3, "kWh": 1.0, "0.1 kWh": 0.1, "0.01 kWh": 0.01}
# A key stands within so many characters before its number, with no other number between them.
_KEY_REACH = 120
# A device that counts in Wh passes this in the first minutes of the day, and shows whole numbers
# or a float's long tail.
_MOST_KWH_BY_FORM = 100

_CLOCK = r"(?<![\d:.+-])[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?(?![\d:])(?: ?[ap]m\b)?"
_STAMP = re.compile(
    rf"(?:(?P<day>{dates.DAY})(?:T|[ ,|_-]{{1,4}}))?(?P<clock>{_CLOCK})(?P<utc>Z| ?UTC|\+00:?00)?"
    r"|(?<![\d.])1[3-9]\d{8}(?:\d{3})?(?![\d])",
    re.IGNORECASE,
)
_OTHER_MOMENT = re.compile(
    r"(?i)(?:sun.?(?:rise|set)|peak|max|start|since|install|reset|boot|creat|commission|next|expir"
    r"|build|regist|up.?time|run.?time|dawn|dusk)[^\d\n,]{0,20}$"
)


class Stamp(NamedTuple):
    start: int
    day: str | None
    # None for a time in UTC, which says nothing about where the sun stood.
    local_hour: float | None


class _Key(NamedTuple):
    maker: str
    name: str
    before_figure: re.Pattern[str]
    unit: str
    beside: list[str]


def makers_keys_before(text: str, start: int) -> list[_Key]:
    """The makers whose key for the day's yield labels the figure at `start`."""
    lead = text[max(start - _KEY_REACH, 0) : start]
    return [
        key
        for key in _makers_keys()
        if key.name in lead
        and key.before_figure.search(lead)
        and (not key.beside or any(map(text.__contains__, key.beside)))
    ]


def unwritten_unit(text: str, start: int, number: float) -> tuple[float, str] | None:
    """The kWh in one unit of the counter at `start`, and a note on what shows that."""
    known = makers_keys_before(text, start)
    if len(units := {key.unit for key in known}) == 1:
        unit = units.pop()
        return _KWH_IN[unit], f"No unit is written; {known[0].maker} gives this key in {unit}."
    # A float of 32 bits turns 9.47 into 9.470000267.
    thousandths = round(number * 1000, 2)
    if not known and number < _MOST_KWH_BY_FORM and thousandths % 1 == 0 and thousandths % 1000:
        return 1.0, f"No unit is written; a day counter of {number:g} is too fine to be in Wh."
    return None


def stamps(text: str) -> list[Stamp]:
    """The times at which readings may have been taken. One with no date has the last before it."""
    found, day = [], None
    for stamp in _STAMP.finditer(text):
        if not _OTHER_MOMENT.search(text, max(stamp.start() - 40, 0), stamp.start()):
            day = stamp["day"] or day
            is_local = stamp["clock"] and not stamp["utc"]
            found.append(
                Stamp(stamp.start(), day, hour_of_day(stamp["clock"]) if is_local else None)
            )
    return found


@cache
def _makers_keys() -> list[_Key]:
    # Imported here because most runs meet no day counter.
    import yaml

    entries = yaml.safe_load(Path(__file__).with_name("makers.yaml").read_bytes())
    return [
        _Key(
            entry["maker"],
            str(entry["key"]),
            re.compile(
                rf"(?<![A-Za-z0-9_]){re.escape(str(entry['key']))}(?:\W|[Vv]al(?:ue)?s?|v|\"1\")*$"
            ),
            entry["unit"],
            [str(key) for key in entry.get("beside", ())],
        )
        for entry in entries
    ]
