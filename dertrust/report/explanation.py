"""One row in plain text: its figures in place, the formulas, and what drove the verdict."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dertrust.core.metrics import FORMULAS, METRIC_NAMES
from dertrust.core.quantities import QUANTITIES
from dertrust.core.statements import STATEMENTS

Row = dict[str, Any]
# A longer document is shown only around its figures.
_MOST_LINES = 80


def explanation(row: Row, text: str | None, alpha: float, theta: float) -> Iterator[str]:
    evidence = json.loads(row["evidence"] or "{}")
    period = " to ".join(filter(None, (row["period_start"], row["period_end"])))
    yield ", ".join(filter(None, (row["der_id"] or "An unnamed DER", row["der_type"], period)))
    if text is not None:
        yield from _section("Document", _marked_lines(text, evidence))
    yield from _section(f"Quantities (read by {row['reader']})", _quantity_lines(row, evidence))
    if any(row[name] is not None for name in STATEMENTS):
        yield from _section("Stated, which can only lower the verdict", _statement_lines(row))
    yield from _section("Metrics", _metric_lines(row, alpha))
    yield from _section("Verdict", _verdict_lines(row, theta))


def _section(title: str, lines: Iterator[str]) -> Iterator[str]:
    yield ""
    yield title
    yield from (f"  {line}".rstrip() for line in lines)


def _marked_lines(text: str, evidence: dict[str, Row]) -> Iterator[str]:
    names = defaultdict(list)
    for name, found in evidence.items():
        names[found["start"], found["end"]].append(name)
    for (start, end), marked in sorted(names.items(), reverse=True):
        text = f"{text[:start]}«{text[start:end]} = {', '.join(marked)}»{text[end:]}"
    lines = text.expandtabs(4).splitlines()
    return (line for line in lines if len(lines) <= _MOST_LINES or "«" in line)


def _quantity_lines(row: Row, evidence: dict[str, Row]) -> Iterator[str]:
    abstained = json.loads(row["abstained"] or "{}")
    for name, quantity in QUANTITIES.items():
        if row[name] is None:
            figure, remark = "unknown", abstained.get(name, "not stated")
        else:
            figure = f"{_number(row[name])} {quantity.unit}".removesuffix(" count")
            remark = f"confidence {evidence[name]['confidence']:.3f}" if name in evidence else ""
        yield f"{name:<7}{quantity.meaning:<44}{figure:>16}  {remark}"


def _statement_lines(row: Row) -> Iterator[str]:
    forms = (
        "{:.1%} available",
        "{:.1%} of budget or expected output",
        "stopped for {:.2f} h",
        '"{}"',
    )
    stated = zip(forms, (row[name] for name in STATEMENTS), strict=True)
    return (form.format(value) for form, value in stated if value is not None)


def _metric_lines(row: Row, alpha: float) -> Iterator[str]:
    figures = {name: _number(row[name]) for name in (*QUANTITIES, *METRIC_NAMES)}
    for name, formula in FORMULAS.items():
        result = figures[name]
        bound = row[f"bound_{name}"]
        if bound is not None and bound < (1 if row[name] is None else row[name]):
            stated = "" if row[name] is None else f"{result}, but by what is stated "
            result = f"{stated}at most {_number(bound)}"
        yield f"{name:<13}= {formula.format(**{n: n for n in figures}, alpha='α')}"
        yield f"{'':<13}= {formula.format(**figures, alpha=_number(alpha))} = {result}"


def _verdict_lines(row: Row, theta: float) -> Iterator[str]:
    yield f"{row['verdict']}: {row['reason']}"
    if row["trust"] is not None:
        yield ""
        yield f"{'a healthy unit':<15}{row['reference_trust']:7.3f}"
        for name in sorted(METRIC_NAMES, key=lambda name: row[f"shapley_{name}"]):
            share, attention = row[f"shapley_{name}"], row[f"attention_{name}"]
            yield f"{name:<15}{share:+7.3f}  attention {attention:.2f}"
        yield f"{'trust':<15}{row['trust']:7.3f}  untrusted below {theta:g}"
    if row["notes"]:
        yield ""
        yield row["notes"]


def _number(value: float | None) -> str:
    return "?" if value is None else f"{value:.3f}".rstrip("0").removesuffix(".")
