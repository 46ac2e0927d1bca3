"""Units drawn from Tables 2 and 3 of the 2026 paper.

The ranges allow more hours than a month holds. They are kept as printed.
"""

from typing import Literal

import numpy as np
import polars as pl

from dertrust.core.quantities import QUANTITIES

DerType = Literal["solar", "wind"]
Condition = Literal["methodology", "normal", "anomalous"]
DER_TYPES: tuple[DerType, ...] = ("solar", "wind")
CONDITIONS: tuple[Condition, ...] = ("methodology", "normal", "anomalous")
DAYS_IN_MONTH = 30

Range = tuple[float, float]

# One range for each of CONDITIONS.
RANGES: dict[DerType, dict[str, tuple[Range, Range, Range]]] = {
    "solar": {
        "eg": ((1304, 4500), (2500, 3500), (3500, 4500)),
        **dict.fromkeys(("pug", "mug", "fug"), ((0, 39.67), (0, 125), (150, 350))),
        "foh": ((0, 7.44), (0, 98), (160, 893)),
        "sh": ((244, 450), (300, 450), (200, 300)),
        "eprrh": ((0, 20), (0, 15), (15, 20)),
        "ruh": ((270, 465), (270, 350), (350, 465)),
        "gaag": ((1264, 4000), (2550, 3500), (3500, 4000)),
        "cexmsg": ((4032, 5000), (4000, 4500), (4500, 5300)),
        "cuxmsg": ((0, 65), (0, 8), (10, 65)),
    },
    "wind": {
        "eg": ((3748.72, 11715.66), (10000, 11715.66), (11748.72, 13715.66)),
        **dict.fromkeys(("pug", "mug", "fug"), ((0, 117.16), (0, 117.16), (300, 800))),
        "foh": ((0, 7.44), (0, 7.44), (50, 200)),
        "sh": ((522.2, 699), (522.2, 699), (300, 500)),
        "eprrh": ((0, 36.35), (0, 35), (36, 60)),
        "ruh": ((37, 172), (37, 172), (100, 300)),
        "gaag": ((3636.26, 11715.66), (10000, 11500), (1000, 4000)),
        "cexmsg": ((4032, 4464), (4032, 4464), (3000, 3900)),
        "cuxmsg": ((0, 10), (0, 10), (10, 120)),
    },
}


def paper_units(
    count: int,
    der_type: DerType,
    rng: np.random.Generator,
    conditions: tuple[Condition, ...] = ("normal", "anomalous"),
) -> pl.DataFrame:
    """`count` unit-months, shared evenly among `conditions`, in random order."""
    condition = rng.permutation(np.resize([CONDITIONS.index(c) for c in conditions], count))
    drawn = {
        name: rng.uniform(*np.array(RANGES[der_type][name])[condition].T) for name in QUANTITIES
    }
    months = np.datetime64("2023-01") + rng.integers(0, 36, count).astype("timedelta64[M]")
    return rounded(
        pl.DataFrame(
            {
                "der_id": [f"{der_type.upper()}-{n:04d}" for n in rng.integers(1, 10_000, count)],
                "der_type": der_type,
                "start": months.astype("datetime64[D]"),
                "days": (months + np.timedelta64(1, "M") - months.astype("datetime64[D]")).astype(
                    np.int64
                ),
                "condition": np.array(CONDITIONS)[condition],
                **drawn,
            }
        )
    )


def scaled_to_one_day(units: pl.DataFrame) -> pl.DataFrame:
    return rounded(
        units.with_columns(pl.col(*QUANTITIES) / DAYS_IN_MONTH, days=pl.lit(1, pl.Int64))
    )


def rounded(units: pl.DataFrame) -> pl.DataFrame:
    """Round as a log prints, so that labels follow from the text exactly."""
    return units.with_columns(
        pl.col(name).round(0 if quantity.dimension == "count" else 2)
        for name, quantity in QUANTITIES.items()
    )
