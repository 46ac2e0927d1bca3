"""What a challenger's figures must be, on their own and beside the champion's."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from dertrust.platform.registry.slices import Figures
from dertrust.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]

LOWER_IS_BETTER = ("fields_wrong",)


class Limits(Settings):
    """A value for each figure of a slice."""

    fields_right: Share
    fields_wrong: Share
    verdicts_right: Share | None = None


class BySet(Settings):
    paper: Limits
    fleet: Limits
    varied: Limits

    def of(self, slice_name: str, figure: str) -> float | None:
        limits: Limits = getattr(self, slice_name.partition("/")[0])
        value: float | None = getattr(limits, figure)
        return value


class GateSettings(Settings):
    floors: BySet  # the worst that any slice may be
    tolerance: BySet  # how far a slice may fall behind the champion's


def below_floors(figures: Figures, floors: BySet) -> Iterator[str]:
    for name, row in figures.items():
        for figure, value in row.items():
            floor = floors.of(name, figure)
            if floor is not None and not gain(figure, value, floor) >= 0:
                yield f"{name}: {figure} is {value:.4f}, beyond the limit of {floor}"


def behind_champion(figures: Figures, champion: Figures, tolerance: BySet) -> Iterator[str]:
    for name, row in figures.items():
        for figure, value in row.items():
            held = champion[name][figure]
            if not gain(figure, value, held) >= -(tolerance.of(name, figure) or 0):
                yield f"{name}: {figure} is {value:.4f}, against the champion's {held:.4f}"


def gain(figure: str, value: float, other: float) -> float:
    """How much better `value` is than `other`. Rounded, so that a limit itself is within it."""
    return round(other - value if figure in LOWER_IS_BETTER else value - other, 9)
