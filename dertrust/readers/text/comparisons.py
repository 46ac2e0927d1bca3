"""Which column of a table is the reported period, where several are headed by a date.

The model sees no dates and cannot order months, so such headings are shown to it as plain words.
"""

import re
from functools import lru_cache

from dertrust.parsing import dates

CURRENT, PREVIOUS = "This period", "Previous period"
_PERIOD = (
    rf"(?i)(?P<date>{dates.DAY}|{dates.WEEK}|{dates.MONTH})|(?P<month>{dates.MONTH_NAME})"
    rf"|(?:week |wk ?|w)(?P<week>\d\d?)|(?P<year>{dates.YEAR})"
)
_CYCLES = {"month": 12, "week": 52}


@lru_cache(maxsize=256)
def period_headings(headings: tuple[str, ...], title: str) -> dict[str, str]:
    """CURRENT or PREVIOUS for each heading that is a period, if at least two are."""
    found = {h: m for h in headings if (m := re.fullmatch(_PERIOD, re.sub(r" ?\(.*\)$", "", h)))}
    if len(found) < 2:
        return {}
    named = [heading for heading, match in found.items() if re.search(rf"\b{match[0]}\b", title)]
    current = None
    if not any("total" in heading.lower() for heading in headings):
        current = named[0] if len(named) == 1 else _later_of_two(found)
    return {heading: CURRENT if heading == current else PREVIOUS for heading in found}


def _later_of_two(found: dict[str, re.Match[str]]) -> str | None:
    places = [_place(match) for match in found.values()]
    kinds = {match.lastgroup or "" for match in found.values()}
    if len(places) != 2 or len(kinds) != 1 or places[0] is None or places[1] is None:
        return None
    ahead = places[1] - places[0]
    if cycle := _CYCLES.get(kinds.pop()):
        # January follows December.
        ahead = (ahead + cycle // 2) % cycle - cycle // 2
    return list(found)[ahead > 0]


def _place(match: re.Match[str]) -> int | None:
    if match["week"] or match["year"]:
        return int(match["week"] or match["year"])
    span = dates.parse_days(match["date"] or f"{match['month']} 2000")
    return span and (span[0].toordinal() if match["date"] else span[0].month)
