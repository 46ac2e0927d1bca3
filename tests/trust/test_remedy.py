import re

import polars as pl

from dertrust.synthetic.fleet import fleet_units
from dertrust.trust.remedy import mended, remedies, shares_to_mend
from dertrust.trust.verdict import judge, trust_of


def test_the_mending_is_enough_and_little_less_is_not(network, rng):
    units = fleet_units(400, rng, healthy_share=0, faults=("outage", "dead", "derating"))
    shares = shares_to_mend(units, network)
    assert (trust_of(mended(units, shares), network) >= network.theta).all()
    assert (trust_of(mended(units, 0.7 * shares), network) < network.theta).all()


def test_only_untrusted_rows_get_a_remedy(network, rng):
    rows = judge(fleet_units(400, rng), network)
    assert remedies(rows, network).is_not_null().equals(rows["verdict"] == "untrusted")
    assert remedies(rows.clear(), network).is_empty()


def test_the_figures_in_the_sentence_pass(network, day):
    remedy = remedies(pl.DataFrame([day(gaag=100, cuxmsg=40)]), network).item()
    gaag, cuxmsg = re.fullmatch(
        r"Trust would reach 0.7 with output raised from 100 kWh to (\d+) kWh, "
        r"and unexpected messages cut from 40 to (\d+)\.",
        remedy,
    ).groups()
    assert day(gaag=int(gaag), cuxmsg=int(cuxmsg))["verdict"] == "trusted"


def test_a_partial_record_gets_a_remedy_and_an_impossible_one_none(network, day, only):
    partial = pl.DataFrame([only(gaag=100, fug=900)])
    assert "forced outage cut from 900 kWh" in remedies(partial, network).item()
    assert remedies(pl.DataFrame([day(gaag=-5)]), network).item() is None
