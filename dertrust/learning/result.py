"""What a training hands back, for the stage around it to log."""

from dataclasses import dataclass

# Each curve's values, by the number of training steps that were done.
Curves = dict[str, dict[int, float]]


@dataclass(frozen=True)
class TrainingResult:
    curves: Curves
    metrics: dict[str, float]
