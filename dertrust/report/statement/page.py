"""The statement as one page to print, with no script and nothing to fetch."""

from datetime import date
from itertools import accumulate
from typing import Any, NamedTuple

from dertrust.core.escaping import printable
from dertrust.incidents.losses import CAUSES
from dertrust.incidents.statement import LOST, Statement
from dertrust.incidents.wording import in_words
from dertrust.report.render import escaping_environment
from dertrust.report.statement import wording

# The axis starts above zero only if the losses would otherwise take less of it than this.
_LEAST_SHOWN = 0.25


class Step(NamedTuple):
    """A bar of the waterfall. `left` and `width` are percentages of the axis."""

    column: str
    kwh: float
    cost: float | None
    left: float
    width: float


def page(statement: Statement) -> bytes:
    *ders, totals = wording.whole_rows(statement)
    environment = escaping_environment("dertrust.report.statement", ".")
    environment.filters.update(
        kwh=wording.kwh, money=wording.money, percent=wording.percent, day=in_words, text=_text
    )
    axis_from, steps = _waterfall(totals, statement.costs)
    filled = environment.get_template("statement.html").render(
        statement=statement,
        words=wording,
        ders=ders,
        totals=totals,
        losses=[name for name in LOST if any(der[name] for der in ders)],
        shares=[name for name in wording.SHARES if totals[name] is not None],
        axis_from=axis_from,
        steps=steps,
        today=date.today(),
    )
    return filled.encode(errors="replace")


def _text(text: str | None) -> str:
    """A user's text keeps its lines, but cannot reorder what stands beside it."""
    return "\n".join(map(printable, (text or "").splitlines()))


def _waterfall(totals: dict[str, Any], costs: dict[str, float]) -> tuple[float, list[Step]]:
    """Where the axis starts, and the bars from expected down to actual."""
    levels = list(accumulate((-totals[name] for name in LOST), initial=totals["expected_kwh"]))
    low, high = min(levels), max(levels)
    start = 0.0
    if 0 < high - low < _LEAST_SHOWN * high:
        unit = 10 ** (len(str(round(high - low))) - 1)
        start = max((low - (high - low) / 2) // unit * unit, 0)

    def step(column: str, one: float, other: float, cost: float | None = None) -> Step:
        scale = 100 / (high - start or 1)
        left, width = (min(one, other) - start) * scale, abs(one - other) * scale
        return Step(column, totals[column], cost, round(left, 2), round(width, 2))

    losses = (
        step(name, levels[n], levels[n + 1], costs.get(cause))
        for n, (name, cause) in enumerate(zip(LOST, CAUSES, strict=True))
    )
    ends = step("expected_kwh", start, levels[0]), step("actual_kwh", start, levels[-1])
    return start, [ends[0], *losses, ends[1]]
