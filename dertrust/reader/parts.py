"""Splits a document that plainly holds several records: one for each DER and period."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dertrust.reader import dates
from dertrust.reader.identity import LONE_TAG, keyed_name

_KEYED = re.compile(keyed_name())
_TAG = re.compile(LONE_TAG, re.MULTILINE)
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_WHEN = re.compile(
    rf"\b(?:{dates.DAY}|{dates.WEEK}|{dates.MONTH}\b|{dates.DAY_NUMBER} {dates.MONTH_NAME}\b"
    rf"|week \d+|{_WEEKDAY}|(?-i:(?=[A-Z])){dates.MONTH_NAME}\b)",
    re.IGNORECASE,
)
_TAGS_TRIED_A_LINE = 3
_LONGEST_LINE = 300
_LONGEST_HEADER = 600

# Where a name or a date starts to apply, and that name or date.
Anchor = tuple[int, str]


class Stated(NamedTuple):
    start: int
    quantity: str
    value: float | None


class Part(NamedTuple):
    name: str | None
    # The text that says who the DER is, and the text that says when.
    who: str
    when: str
    # Indices into the figures that were given.
    members: list[int]


class _Group(NamedTuple):
    key: str | None
    members: list[int]
    text: str
    start: int


def split_document(
    text: str, figures: list[Stated], marked: list[Anchor], tagged: bool
) -> list[Part]:
    """`marked` are the names that the model found. `tagged` says that every tag names a DER."""
    splitter = _Splitter(text, figures)
    everything = list(range(len(figures)))
    by_der = splitter.by_der(marked, tagged) or [_Group(None, everything, text, 0)]
    header = text[: min(_LONGEST_HEADER, *(der.start for der in by_der))]
    parts = []
    for der in by_der:
        whole = f"{der.text}\n{header}"
        by_period = splitter.by_period(der.members) or [der._replace(text=whole)]
        who = whole[: _LONGEST_HEADER * 4]
        parts += [Part(der.key, who, period.text, period.members) for period in by_period]
    return parts


class _Splitter:
    def __init__(self, text: str, figures: list[Stated]) -> None:
        self._text, self._figures = text, figures
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text) + 1]
        self._dates: list[list[Anchor]] = []

    def by_der(self, marked: list[Anchor], tagged: bool) -> list[_Group] | None:
        members = list(range(len(self._figures)))
        for found, surely_names in self._name_candidates(marked, tagged):
            if len({name for _, name in found}) < 2:
                continue
            anchors = self._anchors(found)
            groups = self._grouped(anchors, members)
            if self._overlap(groups) or (
                surely_names and self._named_line_by_line(anchors, groups)
            ):
                return groups
        return None

    def by_period(self, members: list[int]) -> list[_Group] | None:
        differing = Counter(q for q, _ in {self._figures[index][1:] for index in members})
        if sum(count > 1 for count in differing.values()) < 2:
            return None
        if not self._dates:
            days = self._anchors((match.start(), match[0]) for match in _WHEN.finditer(self._text))
            months = {day: _month_of(day) for day in {day for _, day in days}}
            self._dates = [days, [(start, months[day]) for start, day in days]]
        for anchors in self._dates:
            groups = self._grouped(anchors, members)
            sizeable = [
                group for group in groups if len(self._quantities(group)) >= min(3, len(differing))
            ]
            if self._overlap(groups) and sum(len(g.members) for g in sizeable) >= 0.8 * len(
                members
            ):
                return groups
        return None

    def _name_candidates(
        self, marked: list[Anchor], tagged: bool
    ) -> Iterator[tuple[list[Anchor], bool]]:
        yield (
            [(m.start(m.lastindex or 0), m[m.lastindex or 0]) for m in _KEYED.finditer(self._text)],
            True,
        )
        yield marked, True
        by_line = defaultdict(list)
        for match in _TAG.finditer(self._text):
            by_line[self._line(match.start(1))].append((match.start(1), match[1]))
        for place in range(_TAGS_TRIED_A_LINE):
            yield [tags[place] for tags in by_line.values() if len(tags) > place], tagged
        yield [tag for tags in by_line.values() for tag in tags], False

    def _line(self, position: int) -> int:
        return bisect_right(self._line_starts, position) - 1

    def _anchors(self, found: Iterable[Anchor]) -> list[Anchor]:
        """On a line of a log, the first name or date applies to all of it, wherever it stands."""
        anchors, previous = [], -1
        for position, key in found:
            line = self._line(position)
            start, end = self._line_starts[line : line + 2]
            if end - start > _LONGEST_LINE:
                anchors.append((position, key))
            elif line != previous:
                anchors.append((start, key))
            elif bisect_right(self._figures, (position,)) > bisect_right(
                self._figures, (anchors[-1][0],)
            ):
                anchors.append((position, key))
            previous = line
        return anchors

    def _grouped(self, anchors: list[Anchor], members: list[int]) -> list[_Group]:
        """Each figure goes with the last anchor before it."""
        by_key: dict[str | None, list[int]] = defaultdict(list)
        pieces: dict[str | None, dict[int, str]] = defaultdict(dict)
        for index in members:
            after = bisect_right(anchors, self._figures[index].start, key=lambda anchor: anchor[0])
            start, key = anchors[after - 1] if after else (0, None)
            by_key[key].append(index)
            if start not in pieces[key]:
                pieces[key][start] = self._text[
                    start : anchors[after][0] if after < len(anchors) else None
                ]
        return [
            _Group(key, found, "\n".join(pieces[key].values()), min(pieces[key]))
            for key, found in by_key.items()
        ]

    def _quantities(self, group: _Group) -> set[str]:
        return {self._figures[index].quantity for index in group.members}

    def _overlap(self, groups: list[_Group]) -> bool:
        """Whether two quantities are each stated in more than one group of several figures."""
        stated = [found for group in groups if len(found := self._quantities(group)) > 1]
        counts = Counter(quantity for found in stated for quantity in found)
        return sum(count > 1 for count in counts.values()) >= 2

    def _named_line_by_line(self, anchors: list[Anchor], groups: list[_Group]) -> bool:
        lines = {self._line(figure.start) for figure in self._figures}
        return 1 < len(groups) < len(lines) and lines <= {self._line(start) for start, _ in anchors}


def _month_of(day: str) -> str:
    span = dates.parse_days(day) if re.fullmatch(dates.DAY, day, re.IGNORECASE) else None
    return f"{span[0]:%Y-%m}" if span else day
