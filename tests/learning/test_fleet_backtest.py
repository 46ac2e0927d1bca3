"""The backtest's counts, and the rules by which two backtests are compared."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.core.tuning import Tuning
from dertrust.incidents.annotations import STRETCH_SCHEMA
from dertrust.learning.fleet.backtest import Backtest
from dertrust.learning.fleet.comparison import compare_backtests
from dertrust.learning.fleet.history import History, split_of
from dertrust.learning.fleet.losses import FAULT_SCHEMA, records_with_losses
from dertrust.learning.fleet.outcome import SIZES, Outcome
from dertrust.learning.fleet.snapshot import monthly_records
from dertrust.store import Store
from dertrust.trust.network import TrustNetwork

q = pl.col
DERS = [f"PV{number}" for number in range(20)]
DAY = date(2026, 7, 1)


def day(number):
    return date(2026, 3, 1) + timedelta(number)


@pytest.fixture
def stored(export, score_paths):
    def records(readings):
        path, fleet = export(readings)
        score_paths(path, fleet=fleet, out="store")
        return pl.concat(part for _, _, part in monthly_records(Store("store"), 24))

    return records


def backtest(records, *stretches):
    history = History(records, pl.DataFrame(stretches, STRETCH_SCHEMA, orient="row"))
    return Backtest(history, day(20), TrustNetwork(open_bundle().trust_folder), Tuning(), 3)


def test_it_has_the_stores_own_errors_and_no_later_day_moves_them(solar, stored):
    records = stored(solar(4, days=30))
    errors = backtest(records).errors(Tuning()).sort("der_id", "day")
    shown = Store("store").rows(day(20)).sort("der_id", "day")
    assert list(errors["error"]) == pytest.approx(list((shown["eg"] / shown["gaag"] - 1).abs()))

    loss = pl.DataFrame([("PV1", day(26), day(29), "fault", 0.5)], FAULT_SCHEMA, orient="row")
    lessened = records_with_losses(records, loss)
    halved = lessened.filter(q("gaag") != records["gaag"])
    assert halved["day"].to_list() == [day(number) for number in range(26, 30)]
    assert list(halved["hourly"].list.head(24).list.sum()) == pytest.approx(list(halved["gaag"]))
    later = backtest(lessened).errors(Tuning()).sort("der_id", "day")
    assert later.filter(q("day") < day(25)).equals(errors.filter(q("day") < day(25)))


def test_annotations_are_labels_and_only_a_small_unexplained_loss_is_false(solar, stored):
    shares = q("der").replace_strict({"PV0": 0.85, "PV1": 0.85, "PV2": 0.5}, default=1.0)
    is_late = q("day").is_between(28, 39)
    records = stored(
        solar(9, days=45).with_columns(q("kw") * pl.when(is_late).then(shares).otherwise(1))
    )
    stretch = (datetime(2026, 3, 29), datetime(2026, 4, 10))
    said = [(name, "planned", "", 0, *stretch) for name in ("PV0", "PV8")]
    outcome = backtest(records, *said).run(Tuning())
    assert dict(outcome.annotated.select("der_id", "found").rows()) == {"PV0": True, "PV8": False}
    assert dict(outcome.unexplained.select("der_id", "is_false").rows()) == {
        "PV1": True,
        "PV2": False,
    }
    assert outcome.false_rate == pytest.approx(365.25 / (9 * 25))


@pytest.mark.parametrize(
    ("last", "judged_from"),
    [(date(2017, 12, 31), date(2017, 1, 1)), (date(2016, 5, 1), date(2016, 1, 15))],
)
def test_the_later_half_judges_unless_the_earlier_is_too_short_to_fit(last, judged_from):
    split = split_of(pl.date_range(date(2016, 1, 1), last, eager=True))
    assert (split.judged_from, split.can_fit) == (judged_from, last.year == 2017)


def outcome(error=0.02, smallest=0.1, false=0, found=True):
    """Twenty DERs for a year each, which notice every loss from the `smallest` on."""
    ders = pl.DataFrame({"der_id": DERS, "day": DAY})
    losses = ders.join(pl.DataFrame({"size": SIZES * 5}), how="cross")
    return Outcome(
        errors=ders.with_columns(error=error),
        losses=losses.with_columns(delay=pl.when(q("size") >= smallest).then(5)),
        unexplained=ders.head(false).with_columns(is_false=True),
        annotated=ders.head(1).with_columns(found=found),
        watched=ders.select("der_id", days=365),
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "objection"),
    [
        ({"error": 0.015}, {}, None),
        ({"smallest": 0.05, "false": 7}, {}, None),
        ({"smallest": 0.15}, {"false": 20}, None),
        ({}, {}, "gains nothing"),
        ({}, {"false": 7}, "gains nothing"),
        ({"smallest": 0.05, "false": 9}, {}, "false incidents are 0.45 a DER-year"),
        ({"smallest": 0.05, "error": 0.03}, {}, "the mean error of eg is 0.0300"),
        ({"smallest": 0.15, "error": 0.01}, {}, "losses under 20% noticed"),
        ({"smallest": 0.3}, {"false": 20}, "larger losses noticed"),
        ({"smallest": 0.05, "found": False}, {}, "misses the annotated loss of PV0 on 2026-07-01"),
    ],
)
def test_the_gate(ours, theirs, objection):
    objections = compare_backtests(outcome(**ours), outcome(**theirs), 0.4).objections
    assert [objection in line for line in objections] == ([True] if objection else [])


def test_the_smallest_loss_needs_every_larger_one_noticed_and_enough_trials():
    found = outcome(smallest=0.05)
    missed = {"PV1": 0.15, "PV2": 0.5}
    is_missed = q("der_id").replace_strict(missed, default=0.0) == q("size")
    losses = found.losses.with_columns(delay=pl.when(~is_missed).then("delay"))
    losses = losses.filter((q("der_id") != "PV3") | (q("size") != 0.1))
    smallest = found._replace(losses=losses).smallest_losses()
    by_der = dict(smallest.select("der_id", "smallest_loss").rows())
    assert [by_der.get(name, "none") for name in DERS[:4]] == [0.05, 0.2, None, "none"]
