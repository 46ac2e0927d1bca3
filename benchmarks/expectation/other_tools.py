"""Runs RdTools or solar-data-tools on a fleet's readings: `python other_tools.py TOOL IN OUT`.

Neither is a dependency of dertrust, so this runs in a Python that has them, and imports nothing
of ours. IN has `der_id`, `time` and `kw`. OUT has `der_id`, `day`, the `loss` that the tool
sees as a share, and whether it sees an `error` in the day's data.
"""

import sys

import numpy as np
import pandas as pd


def by_rdtools(power: pd.DataFrame) -> pd.DataFrame:
    """The meters are the subsystems, and their sum stands for the site's meter."""
    from rdtools.availability import AvailabilityAnalysis  # type: ignore[import-not-found]

    power = power.asfreq("15min")
    site = power.sum(axis=1)
    # There is no sensor. This is used only for outages of the whole site.
    expected = (power / power.quantile(0.99)).median(axis=1).clip(lower=0).fillna(0)
    analysis = AvailabilityAnalysis(site, power, site.cumsum() / 4, expected)
    analysis.run()
    # With a real site meter it could tell a gap from an outage, so gaps are not held against it.
    is_down = (~analysis.reporting_mask & power.notna()).mul(analysis.loss_total > 0, axis=0)
    daily = is_down.mul(expected, axis=0).resample("D").sum()
    loss = daily.div(expected.resample("D").sum(), axis=0).rename_axis("day")
    return loss.stack().rename("loss").reset_index().assign(error=False)


def by_solar_data_tools(power: pd.DataFrame) -> pd.DataFrame:
    """One meter at a time. A meter on which its pipeline fails has no rows."""
    from solardatatools import DataHandler  # type: ignore[import-not-found]

    # Some meters read a steady trickle at night, which it would take for filled-in data.
    power = power.mask(power < 0.01 * power.quantile(0.99), 0)
    meters = []
    for der_id in power:
        handler = DataHandler(power[[der_id]].dropna())
        handler.fix_dst()
        try:
            handler.run_pipeline(power_col=der_id, units="kW", verbose=False)
        except ValueError:  # It found no day without an error from which to fit a capacity.
            continue
        if handler.daily_flags is None or handler.capacity_changes is None:
            continue
        capacity = np.exp(handler.capacity_analysis.s1)
        days = {
            "der_id": der_id,
            "day": handler.day_index,
            "loss": 1 - capacity / np.maximum.accumulate(capacity),
            "error": ~handler.daily_flags.no_errors,
        }
        meters.append(pd.DataFrame(days))
    return pd.concat(meters)


if __name__ == "__main__":
    tool, source, target = sys.argv[1:]
    readings = pd.read_csv(source, parse_dates=["time"])
    # The hour that comes twice each autumn is at night.
    wide = readings.pivot_table(index="time", columns="der_id", values="kw", aggfunc="first")
    found = {"rdtools": by_rdtools, "solar-data-tools": by_solar_data_tools}[tool](wide)
    found.to_csv(target, index=False)
