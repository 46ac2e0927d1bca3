"""Physically consistent units: hours fill the period, and output plus losses stay within `eg`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.quantities import DISTRACTORS
from dertrust.synthetic.paper import rounded

FAULTS = ("outage", "derating", "soiling", "dead", "flood")
RATED_KW = (5.0, 5000.0)
MESSAGES_PER_DAY = (48, 96, 144, 288, 1440)


def fleet_units(
    count: int,
    rng: np.random.Generator,
    healthy_share: float = 0.5,
    faults: tuple[str, ...] = FAULTS,
) -> pl.DataFrame:
    """`count` units over a day, week or month. `condition` is `healthy`, or faults joined by +."""

    def uniform(low: float, high: float, chance: float = 1.0) -> NDArray[np.float64]:
        return rng.uniform(low, high, count) * (rng.random(count) < chance)

    first, second = rng.choice(faults, (2, count))
    faulty, combined = rng.random(count) >= healthy_share, rng.random(count) < 0.3
    has = {name: faulty & ((first == name) | (combined & (second == name))) for name in FAULTS}

    solar = rng.random(count) < 0.5
    rated_kw = np.exp(uniform(*np.log(RATED_KW))).round()
    start, days = _periods(count, rng)
    hours = 24.0 * days
    resource_hours = hours * np.where(solar, uniform(0.35, 0.62), uniform(0.7, 0.98))
    eg = rated_kw * resource_hours * uniform(0.2, 0.55)

    # Shares of the time with sun or wind.
    planned, maintenance = uniform(0, 0.02, 0.3), uniform(0, 0.015, 0.3)
    forced = np.where(has["outage"], uniform(0.36, 0.9), uniform(0, 0.015, 0.35))
    forced = np.where(has["dead"], 1 - planned - maintenance, forced)
    running = np.where(has["dead"], 0.0, 1 - planned - maintenance - forced)
    curtailed = running * uniform(0, 0.03, 0.3)

    efficiency = uniform(0.88, 1.0)
    efficiency = np.where(has["soiling"], uniform(0.5, 0.64), efficiency)
    efficiency = np.where(has["derating"], uniform(0.1, 0.6), efficiency)
    cexmsg = rng.choice(MESSAGES_PER_DAY, count) * days
    unexpected = np.where(has["flood"], np.exp(uniform(np.log(0.07), 0)), uniform(0, 0.002))

    conditions = [
        "+".join(name for name, present in zip(FAULTS, row, strict=True) if present) or "healthy"
        for row in zip(*has.values(), strict=True)
    ]
    numbers = rng.integers(1, 10_000, count)
    units = pl.DataFrame(
        {
            "der_id": [
                f"{'PV' if s else 'WT'}-{n:04d}" for s, n in zip(solar, numbers, strict=True)
            ],
            "der_type": np.where(solar, "solar", "wind"),
            "start": start,
            "days": days,
            "condition": conditions,
            "eg": eg,
            "gaag": eg * (running - curtailed) * efficiency,
            "pug": eg * planned,
            "mug": eg * maintenance,
            "fug": eg * forced,
            "foh": resource_hours * forced,
            "sh": resource_hours * running,
            "ruh": hours - resource_hours,
            "eprrh": resource_hours * curtailed,
            "cexmsg": cexmsg.astype(float),
            "cuxmsg": cexmsg * unexpected,
            "ah": hours - resource_hours * (1 - running),
            "acth": hours,
            "poh": resource_hours * planned,
            "mg": rated_kw * hours,
            "prrg": eg * curtailed,
            "rated_kw": rated_kw,
        }
    )
    return rounded(units).with_columns(pl.col(*DISTRACTORS).round(2))


def _periods(
    count: int, rng: np.random.Generator
) -> tuple[NDArray[np.datetime64], NDArray[np.int64]]:
    day = np.datetime64("2023-01-01") + rng.integers(0, 1095, count).astype("timedelta64[D]")
    month = day.astype("datetime64[M]")
    first = month.astype("datetime64[D]")
    days = rng.choice([1, 1, 7, 0], count)
    monthly = days == 0
    month_days = (month + np.timedelta64(1, "M") - first).astype(np.int64)
    return np.where(monthly, first, day), np.where(monthly, month_days, days)
