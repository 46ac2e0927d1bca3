import numpy as np
import polars as pl
import pytest

from dertrust.core.metrics import METRIC_NAMES, with_metrics
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.paper import paper_units
from dertrust.trust.verdict import judge


@pytest.mark.parametrize(
    ("known", "metric", "bound", "verdict"),
    [
        ({"gaag": 100, "fug": 900}, "productivity", 1 / 9, "untrusted"),
        ({"eg": 1000, "fug": 400}, "availability", 0.6, "untrusted"),
        ({"eg": 1000, "fug": 10}, "availability", 0.99, "provisional"),
        ({"foh": 12, "sh": 8, "ruh": 4}, "reliability", 0.5, "untrusted"),
        ({"foh": 0, "sh": 8}, "reliability", 1, "provisional"),
        ({"foh": 18, "period_hours": 24}, "reliability", 1 - 18 / 25.24, "untrusted"),
        ({"gaag": 0, "foh": 24}, "productivity", 0, "untrusted"),
        ({"eg": 1000, "gaag": 900, "pug": 100}, "stability", 0.81, "provisional"),
    ],
)
def test_worked_bounds(only, known, metric, bound, verdict):
    row = only(**known)
    assert (row[metric], row["verdict"]) == (None, verdict)
    assert row[f"bound_{metric}"] == pytest.approx(bound)


@pytest.mark.parametrize(
    "known",
    [
        {"gaag": 0},
        {"foh": 18, "sh": 2},
        {"cuxmsg": 90},
        {"fug": 900},
        {"eg": 0, "gaag": 0, "fug": 0},
    ],
)
def test_some_figures_bound_nothing_alone(only, known):
    assert only(**known)["verdict"] == "unscored"


@pytest.mark.parametrize(("gaag", "fug"), [(100, 900), (1000, 900), (1000, 300)])
def test_stability_without_eg_is_the_best_that_any_eg_gives(day, gaag, fug):
    completions = pl.DataFrame({"eg": np.linspace(fug, 5000, 50_000)}).with_columns(
        **dict.fromkeys(QUANTITY_NAMES[1:], 0) | {"gaag": gaag, "fug": fug, "sh": 24}
    )
    best = with_metrics(completions)["stability"].max()
    assert day(eg=None, gaag=gaag, fug=fug)["bound_stability"] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("share_dropped", [0.1, 0.5])
def test_dropping_quantities_lowers_no_bound_and_earns_no_trusted(network, rng, share_dropped):
    fleet = fleet_units(3000, rng).with_columns(period_hours=24.0 * pl.col("days"))
    paper = [paper_units(1000, der_type, rng) for der_type in ("solar", "wind")]
    complete = judge(pl.concat([fleet, *paper], how="diagonal"), network)
    dropped = rng.random((complete.height, len(QUANTITY_NAMES))) < share_dropped
    partial = judge(
        complete.with_columns(
            pl.when(~pl.Series(dropped[:, column])).then(name).alias(name)
            for column, name in enumerate(QUANTITY_NAMES)
        ),
        network,
    )
    for name in METRIC_NAMES:
        assert (partial[f"bound_{name}"] - complete[name]).min() >= -1e-9
    assert (partial["trust"] - complete["trust"]).min() >= -1e-9
    assert "trusted" not in partial["verdict"].filter(dropped.any(axis=1))
