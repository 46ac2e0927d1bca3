"""Splits a document that plainly holds several records: one for each DER and period."""

from bisect import bisect_right
from collections import Counter, defaultdict
from typing import NamedTuple

from dertrust.readers.text.anchors import Anchor, Anchors

_LONGEST_HEADER = 600
# In a log whose timestamps are scattered, each date has a figure or two, and makes no period.
_FEWEST_IN_A_PERIOD = 3


class Stated(NamedTuple):
    start: int
    quantity: str
    value: float | None


class Part(NamedTuple):
    name: str | None
    # The text that says who the DER is, and the text that says when.
    who: str
    when: str
    figures: list[Stated]


class _Group(NamedTuple):
    key: str | None
    figures: list[Stated]
    text: str
    start: int

    @property
    def quantities(self) -> set[str]:
        return {figure.quantity for figure in self.figures}


def split_document(
    text: str, figures: list[Stated], marked: list[Anchor], tagged: bool
) -> list[Part]:
    """`marked` are the names that the model found. `tagged` says that every tag names a DER."""
    anchors = Anchors(text, [figure.start for figure in figures])
    by_der = [_Group(None, figures, text, 0)]
    for names, surely_ders in anchors.of_names(marked, tagged):
        groups = _grouped(text, names, figures)
        lines = {anchors.line(figure.start) for figure in figures}
        on_each_line = lines <= {anchors.line(start) for start, _ in names}
        if _overlap(groups) or (surely_ders and on_each_line and 1 < len(groups) < len(lines)):
            by_der = groups
            break
    header = text[: min(_LONGEST_HEADER, *(der.start for der in by_der))]
    parts = []
    for der in by_der:
        whole = f"{der.text}\n{header}"
        by_period = _by_period(text, anchors, der.figures) or [der._replace(text=whole)]
        who = whole[: _LONGEST_HEADER * 4]
        parts += [Part(der.key, who, period.text, period.figures) for period in by_period]
    return parts


def _by_period(text: str, anchors: Anchors, figures: list[Stated]) -> list[_Group] | None:
    values = Counter(quantity for quantity, _ in {figure[1:] for figure in figures})
    if sum(count > 1 for count in values.values()) < 2:
        return None
    fewest = min(_FEWEST_IN_A_PERIOD, len(values))
    for periods in anchors.of_periods:
        groups = _grouped(text, periods, figures)
        covered = sum(len(group.figures) for group in groups if len(group.quantities) >= fewest)
        if _overlap(groups) and covered >= 0.8 * len(figures):
            return groups
    return None


def _grouped(text: str, anchors: list[Anchor], figures: list[Stated]) -> list[_Group]:
    """Each figure goes with the last anchor before it."""
    by_key: dict[str | None, list[Stated]] = defaultdict(list)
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
