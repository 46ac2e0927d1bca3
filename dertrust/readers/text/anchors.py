"""Where in a document each DER's name, or each date, starts to apply."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from dertrust.parsing import dates
from dertrust.readers.text.columns import figure_cells
from dertrust.readers.text.identity import LONE_TAG, keyed_name

_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_WHEN = (
    rf"(?i)\b(?:{dates.DAY}|{dates.WEEK}|{dates.MONTH}\b|{dates.DAY_NUMBER} {dates.MONTH_NAME}\b"
    rf"|week \d+|{_WEEKDAY}|(?-i:(?=[A-Z])){dates.MONTH_NAME}\b)"
)
_TAGS_TRIED_A_LINE = 3
_LONGEST_LINE = 300
_LONGEST_OBJECT = 5000

# A position, and the name or date that applies from there on.
Anchor = tuple[int, str]


class Anchors:
    def __init__(self, text: str, figure_starts: list[int]) -> None:
        self._text, self._figure_starts = text, figure_starts
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text) + 1]

    def line(self, position: int) -> int:
        return bisect_right(self._line_starts, position) - 1

    def of_names(self, marked: list[Anchor], tagged: bool) -> Iterator[tuple[list[Anchor], bool]]:
        """Each way to read the text's names, likeliest first, and whether they surely are DERs.

        `marked` are the names that the model found. `tagged` says that every tag names a DER.
        """
        for found, surely in self._name_readings(marked, tagged):
            if len({name for _, name in found}) > 1:
                yield self._placed(found), surely

    @cached_property
    def of_periods(self) -> tuple[list[Anchor], list[Anchor]]:
        """By each date as it is written, and by its month."""
        days = self._placed((match.start(), match[0]) for match in re.finditer(_WHEN, self._text))
        months = {day: _month_of(day) for day in {day for _, day in days}}
        return days, [(start, months[day]) for start, day in days]

    def _name_readings(
        self, marked: list[Anchor], tagged: bool
    ) -> Iterator[tuple[list[Anchor], bool]]:
        text = self._text
        keyed = re.finditer(keyed_name(), text)
        yield (
            [(match.start(match.lastindex or 0), match[match.lastindex or 0]) for match in keyed],
            True,
        )
        tags = [(match.start(1), match[1]) for match in re.finditer(f"(?m){LONE_TAG}", text)]
        if len(tags) > 1 or len(marked) > 1:
            names = {name for _, name in (*tags, *marked)}
            headed = ((span[0], above[0]) for span, above in figure_cells(text))
            yield [(start, heading) for start, heading in headed if heading in names], False
        yield marked, True
        by_line = defaultdict(list)
        for tag in tags:
            by_line[self.line(tag[0])].append(tag)
        for place in range(_TAGS_TRIED_A_LINE):
            yield [found[place] for found in by_line.values() if len(found) > place], tagged
        yield tags, False

    def _placed(self, found: Iterable[Anchor]) -> list[Anchor]:
        """A name or date covers its JSON object or its line of a log, wherever in it it stands."""
        anchors: list[Anchor] = []
        for line, group in groupby(found, key=lambda anchor: self.line(anchor[0])):
            start, end = self._line_starts[line : line + 2]
            on_line = list(group)
            for index, (position, key) in enumerate(on_line):
                earliest = anchors[-1][0] + 1 if anchors else 0
                if (brace := self._object_start(position, earliest)) is not None:
                    anchors.append((brace, key))
                elif index == 0:
                    whole = len(on_line) == 1 or self._has_figure(start, position)
                    anchors.append(
                        (start if whole and end - start <= _LONGEST_LINE else position, key)
                    )
                elif self._has_figure(anchors[-1][0], position) or end - start > _LONGEST_LINE:
                    anchors.append((position, key))
        return sorted(anchors)

    def _object_start(self, position: int, earliest: int) -> int | None:
        """The brace that opens the object of which `position` starts a quoted value."""
        if not self._text[max(position - 3, 0) : position].replace(" ", "").endswith(':"'):
            return None
        first, depth = max(earliest, position - _LONGEST_OBJECT), 0
        for brace in reversed(list(re.finditer("[{}]", self._text[first:position]))):
            depth += 1 if brace[0] == "}" else -1
            if depth < 0:
                return first + brace.start()
        return None

    def _has_figure(self, start: int, end: int) -> bool:
        return bisect_left(self._figure_starts, end) > bisect_left(self._figure_starts, start)


def _month_of(day: str) -> str:
    span = dates.parse_days(day) if re.fullmatch(dates.DAY, day, re.IGNORECASE) else None
    return f"{span[0]:%Y-%m}" if span else day
