"""Splits a document that plainly holds several records: one for each DER and period."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import polars as pl

from dertrust.core.quantities import FAULT
from dertrust.parsing import dates
from dertrust.readers.text.columns import figure_cells, names_a_period
from dertrust.readers.text.counters import Stamp, stamps
from dertrust.readers.text.identity import LONE_TAG, TAG, keyed_name, names_in_columns

_LONGEST_HEADER = 600
# In a log whose timestamps are scattered, each date has a figure or two, and makes no period.
_FEWEST_IN_A_PERIOD = 3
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


class _Figure(NamedTuple):
    start: int
    quantity: str
    value: float | None
    running: bool


class _Section(NamedTuple):
    name: str | None
    # The text that says who the DER is, and the text that says when.
    who: str
    when: str
    figures: list[_Figure]
    read_at: float | None = None


class _Group(NamedTuple):
    key: str | None
    figures: list[_Figure]
    text: str
    start: int

    @property
    def quantities(self) -> set[str]:
        return {figure.quantity for figure in self.figures}


class _Anchors:
    """Where in a document each DER's name, or each date, starts to apply."""

    def __init__(self, text: str, figure_starts: list[int]) -> None:
        self._text, self._figure_starts = text, figure_starts
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text) + 1]

    def line(self, position: int) -> int:
        return bisect_right(self._line_starts, position) - 1

    @cached_property
    def of_periods(self) -> tuple[list[Anchor], list[Anchor]]:
        """By each date as it is written, and by its month."""
        days = self.placed((match.start(), match[0]) for match in re.finditer(_WHEN, self._text))
        months = {day: _month_of(day) for day in {day for _, day in days}}
        return days, [(start, months[day]) for start, day in days]

    @cached_property
    def stamps(self) -> list[Stamp]:
        return stamps(self._text)

    @cached_property
    def is_dated(self) -> bool:
        return any(stamp.day for stamp in self.stamps)

    @cached_property
    def of_stamps(self) -> list[Anchor]:
        """Each key is a place in `stamps`."""
        return self.placed((stamp.start, str(index)) for index, stamp in enumerate(self.stamps))

    def of_names(self, marked: list[Anchor] | None) -> Iterator[tuple[list[Anchor], bool]]:
        """Each way to read the text's names, likeliest first, and whether they surely are DERs.

        With no `marked` names the text was read by lookup, so that each of its tags names a DER.
        """
        tagged, marked = marked is None, marked or []
        text = self._text
        keyed = ((match, match.lastindex or 0) for match in re.finditer(keyed_name(), text))
        yield [(match.start(group), match[group]) for match, group in keyed], True
        yield list(names_in_columns(text)), False
        tags = [(match.start(1), match[1]) for match in re.finditer(f"(?m){LONE_TAG}", text)]
        names = {name for _, name in (*tags, *marked)}
        names = {name for name in names if not names_a_period(name, text)}
        tags, marked = ([a for a in each if a[1] in names] for each in (tags, marked))
        if len(tags) > 1 or len(marked) > 1:
            headed = ((span[0], above[0]) for span, above in figure_cells(text))
            yield [(start, heading) for start, heading in headed if heading in names], False
        yield marked, True
        by_line = defaultdict(list)
        for tag in tags:
            by_line[self.line(tag[0])].append(tag)
        for place in range(_TAGS_TRIED_A_LINE):
            yield [found[place] for found in by_line.values() if len(found) > place], tagged
        yield tags, False

    def placed(self, found: Iterable[Anchor]) -> list[Anchor]:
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


def number_records(
    documents: pl.DataFrame, mentions: pl.DataFrame, marked: dict[int, list[Anchor]]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row a record, with the texts `who` and `when`; and the mentions with their `record`.

    `marked` has the names that the model found, for each document that it read.
    """
    likely = mentions.filter(pl.col("logit") > 0)
    repeats = likely.group_by("document").agg(pl.len() - pl.col("quantity").n_unique())
    tags = pl.col("text").str.extract_all(rf"(?-u:\b){TAG}").list.n_unique()
    noted = likely.filter(pl.col("running") | (pl.col("quantity") == FAULT))
    suspects = repeats.filter(pl.col("len") > 0)["document"].append(noted["document"])
    several = documents.filter(pl.col("document").is_in(suspects.implode()) | (tags > 1))
    figures = likely.join(several, on="document", how="semi").sort("document", "start")
    grouped = figures.group_by("document", maintain_order=True).agg(*_Figure._fields)
    sections, starts = [], []
    for document, *columns in grouped.iter_rows():
        stated = [_Figure(*figure) for figure in zip(*columns, strict=True)]
        found = _sections(documents["text"][document], stated, marked.get(document))
        is_plain = len(found) == 1 and not any(figure.running for figure in stated)
        for number, section in enumerate(() if is_plain else found):
            sections.append((document, number, *section[:3], section.read_at))
            starts += [(document, figure.start, number) for figure in section.figures]

    key = {"document": pl.UInt32, "section": pl.UInt32}
    texts = {**dict.fromkeys(("name", "who", "when"), pl.String), "read_at": pl.Float64}
    records = (
        documents.join(pl.DataFrame(sections, key | texts, orient="row"), on="document", how="left")
        .with_columns(
            pl.col("who", "when").fill_null(pl.col("text")), pl.col("section").fill_null(0)
        )
        .sort("document", "section")
        .drop("text")
        .with_row_index("record")
    )
    owners = pl.DataFrame(
        starts, {"document": pl.UInt32, "start": pl.Int64, "section": pl.UInt32}, orient="row"
    )
    if owners.height:
        # Faint mentions go with their nearest likely neighbour.
        mentions = mentions.sort("start").join_asof(
            owners.sort("start"),
            on="start",
            by="document",
            strategy="nearest",
            check_sortedness=False,
        )
    number_in_document = pl.col("section").fill_null(0) if owners.height else pl.lit(0, pl.UInt32)
    mentions = mentions.with_columns(section=number_in_document).join(
        records.select("record", *key), on=list(key)
    )
    return records.drop("section"), mentions.drop("section")


def _sections(text: str, figures: list[_Figure], marked: list[Anchor] | None) -> list[_Section]:
    anchors = _Anchors(text, [figure.start for figure in figures])
    by_der = [_Group(None, figures, text, 0)]
    for found, surely_ders in anchors.of_names(marked):
        if len({name for _, name in found}) < 2:
            continue
        names = anchors.placed(found)
        groups = _grouped(text, names, figures)
        lines = {anchors.line(figure.start) for figure in figures}
        on_each_line = lines <= {anchors.line(start) for start, _ in names}
        in_turns = on_each_line and 1 < len(groups) < len(lines)
        if _overlap(groups) or (surely_ders and (in_turns or _each_its_own(groups))):
            by_der = groups
            break
    header = text[: min(_LONGEST_HEADER, *(der.start for der in by_der))]
    sections = []
    for der in by_der:
        whole = f"{der.text}\n{header}"
        who = whole[: _LONGEST_HEADER * 4]
        if any(figure.running for figure in der.figures):
            sections += [
                _Section(
                    der.key,
                    who,
                    stamp.day or "" if anchors.is_dated else whole,
                    found,
                    stamp.local_hour,
                )
                for stamp, found in _snapshots(text, anchors, der.figures)
            ]
            continue
        by_period = _by_period(text, anchors, der.figures) or [der._replace(text=whole)]
        sections += [_Section(der.key, who, period.text, period.figures) for period in by_period]
    return sections


def _snapshots(
    text: str, anchors: _Anchors, figures: list[_Figure]
) -> list[tuple[Stamp, list[_Figure]]]:
    """Each reading of a day counter, with its time and whatever else is stated at that time."""
    found = anchors.stamps
    groups = _grouped(text, anchors.of_stamps, figures)
    counted = [group for group in groups if any(figure.running for figure in group.figures)]
    if len(counted) > 1 and all(group.key for group in counted):
        return [(found[int(group.key or 0)], group.figures) for group in counted]
    # A lone reading takes the nearest of the times that say most.
    at = next(figure.start for figure in figures if figure.running)
    likeliest = min(
        found,
        key=lambda s: (
            s.day is None,
            s.local_hour is None,
            anchors.line(s.start) != anchors.line(at),
            abs(s.start - at),
        ),
        default=Stamp(0, None, None),
    )
    return [(likeliest, figures)]


def _by_period(text: str, anchors: _Anchors, figures: list[_Figure]) -> list[_Group] | None:
    values = Counter(quantity for quantity, _ in {figure[1:3] for figure in figures})
    if sum(count > 1 for count in values.values()) < min(2, len(values)):
        return None
    fewest = min(_FEWEST_IN_A_PERIOD, len(values))
    for periods in anchors.of_periods:
        groups = _grouped(text, periods, figures)
        covered = sum(len(group.figures) for group in groups if len(group.quantities) >= fewest)
        # A list of days may give each only its yield. Two such figures are more often a comparison.
        is_list = len(values) == 1 and len(groups) == len(figures) > 2
        if (_overlap(groups) or is_list) and covered >= 0.8 * len(figures):
            return groups
    return None


def _grouped(text: str, anchors: list[Anchor], figures: list[_Figure]) -> list[_Group]:
    """Each figure goes with the last anchor before it."""
    by_key: dict[str | None, list[_Figure]] = defaultdict(list)
    ends: dict[str | None, dict[int, int]] = defaultdict(dict)
    for figure in figures:
        after = bisect_right(anchors, figure.start, key=lambda anchor: anchor[0])
        start, key = anchors[after - 1] if after else (0, None)
        by_key[key].append(figure)
        ends[key][start] = anchors[after][0] if after < len(anchors) else len(text)
    return [
        _Group(key, found, "\n".join(text[a:b] for a, b in ends[key].items()), min(ends[key]))
        for key, found in by_key.items()
    ]


def _overlap(groups: list[_Group]) -> bool:
    """Whether two quantities are each stated in more than one group of several figures."""
    stated = [quantities for group in groups if len(quantities := group.quantities) > 1]
    counts = Counter(quantity for quantities in stated for quantity in quantities)
    return sum(count > 1 for count in counts.values()) >= 2


def _each_its_own(groups: list[_Group]) -> bool:
    """Whether two DERs each have a yield, or one has nothing but the news that it is down."""
    named = [group.quantities for group in groups if group.key]
    return sum("gaag" in stated for stated in named) > 1 or (len(named) > 1 and {FAULT} in named)


def _month_of(day: str) -> str:
    found = dates.parse_day(day) if re.fullmatch(dates.DAY, day, re.IGNORECASE) else None
    return f"{found:%Y-%m}" if found else day
