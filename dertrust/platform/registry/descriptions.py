"""The gate's decision on a version, and its wording in Markdown for MLflow's interface."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from dertrust.platform.registry.client import PROMOTED, REJECTED
from dertrust.platform.registry.gate import BySet, Figures

# A description holds 5,000 characters, and the table needs most of them.
_REASONS_SHOWN = 3


@dataclass(frozen=True)
class Decision:
    version: int
    bundle: str
    outcome: str
    # Why it was promoted, or why not.
    reasons: list[str] = field(default_factory=list)
    figures: Figures = field(default_factory=dict)
    champion_figures: Figures = field(default_factory=dict)
    # The version that it was compared with.
    champion: int | None = None
    # Each check of the gate, with its objections. One that passed has none.
    checks: dict[str, list[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        head = f"Version {self.version} ({self.bundle}): {self.outcome}"
        stays = ", so the champion stays" if self.outcome == REJECTED else ""
        return "\n- ".join([head + stays, *self.reasons])


def decision_text(decision: Decision, tolerance: BySet | None) -> str:
    """The outcome, each check, and both sides' figures on every slice."""
    if decision.outcome == PROMOTED:
        head = [f"Promoted: it replaces version {decision.champion}.", *_listed(decision.reasons)]
    else:
        head = [f"Rejected: version {decision.champion} stays the champion."]
    checks = []
    for check, objections in decision.checks.items():
        checks.append(f"- {check}: {'**failed**' if objections else 'passed'}")
        checks += [f"  {line}" for line in _listed(objections)]
    parts = head, ["Checks:", *checks], _table(decision, tolerance)
    return "\n\n".join("\n".join(lines) for lines in parts)


def _listed(reasons: list[str]) -> Iterator[str]:
    for reason in reasons[:_REASONS_SHOWN]:
        yield f"- {' '.join(reason.split())[:200]}"
    if more := len(reasons[_REASONS_SHOWN:]):
        yield f"- and {more} more, in the run's `decision.json`"


def _table(decision: Decision, tolerance: BySet | None) -> list[str]:
    """The figures that changed come first, in bold, so that a cut never takes them."""
    changed, same = list[str](), list[str]()
    for name, row in decision.figures.items():
        for figure, value in row.items():
            held = decision.champion_figures[name].get(figure, math.nan)
            allowed = tolerance.of(name, figure) if tolerance else None
            old, new = f"{held:.4f}", f"{value:.4f}"
            shown = new if old == new else f"**{new}**"
            cells = name, figure, old, shown, "none" if allowed is None else str(allowed)
            # MLflow draws cells with no padding, so figures would run together.
            (same if old == new else changed).append(f"|{'\N{EM SPACE}|'.join(cells)}|")
    head = f"|Slice|Figure|Old (version {decision.champion})|New|Tolerance|"
    return [head, "|---|---|---|---|---|", *changed, *same]
