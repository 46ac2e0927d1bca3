"""What a training hands back, for the stage around it to log."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingResult:
    curves: dict[str, list[float]]
    metrics: dict[str, float]
