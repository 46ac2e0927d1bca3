"""Explained trust verdicts for solar and wind units, from their logs."""

from typing import TYPE_CHECKING, Any

from dertrust.privacy import switch_off_usage_reports

if TYPE_CHECKING:
    from dertrust.api import score

__all__ = ["score"]

switch_off_usage_reports()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `dertrust --help` and DAG parsing import no data library.
    if name == "score":
        from dertrust.api import score

        return score
    raise AttributeError(f"module 'dertrust' has no attribute {name!r}")
