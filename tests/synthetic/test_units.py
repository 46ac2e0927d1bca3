import json

import numpy as np
import polars as pl
import pytest

from dertrust.core.metrics import with_metrics
from dertrust.synthetic.fleet import FAULTS, fleet_units
from dertrust.synthetic.logs import with_logs
from dertrust.synthetic.paper import CONDITIONS, DER_TYPES, RANGES, paper_units


@pytest.mark.parametrize("der_type", DER_TYPES)
def test_paper_units_are_balanced_and_inside_their_ranges(der_type, rng):
    units = paper_units(600, der_type, rng, CONDITIONS)
    for index, condition in enumerate(CONDITIONS):
        drawn = units.filter(condition=condition)
        assert drawn.height == 200
        for name, ranges in RANGES[der_type].items():
            assert drawn[name].is_between(*ranges[index]).all()


def test_fleet_units_are_physically_consistent(rng):
    units = fleet_units(3000, rng)
    q = pl.col
    assert units.filter(q("sh") + q("foh") + q("ruh") + q("poh") > 24 * q("days") + 0.03).is_empty()
    assert units.filter(q("gaag") + q("pug") + q("mug") + q("fug") > q("eg") + 0.03).is_empty()
    assert units.filter(q("eprrh") > q("sh")).is_empty()
    assert {"healthy", "outage+flood", *FAULTS} <= set(units["condition"])


def test_every_fault_shows_in_a_metric(rng):
    worst = pl.min_horizontal("availability", "productivity", "reputation")
    units = with_metrics(fleet_units(3000, rng)).with_columns(worst=worst)
    assert units.filter(condition="healthy")["worst"].min() > 0.8
    assert units.filter(pl.col("condition") != "healthy")["worst"].max() <= 0.65


def test_a_seed_fixes_the_logs():
    def logs(seed):
        rng = np.random.default_rng(seed)
        return with_logs(fleet_units(5, rng), "scada", rng)["text"].to_list()

    assert logs(1) == logs(1) != logs(2)


def test_a_json_log_holds_the_figures_of_its_unit(rng):
    unit = with_logs(paper_units(1, "wind", rng), "json", rng).row(0, named=True)
    log = json.loads(unit["text"])
    assert (log["EG"], log["CUnMSG"]) == (unit["eg"], unit["cuxmsg"])
