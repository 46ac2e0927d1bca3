"""What each day's record says about itself: what was assumed, and why it may be in doubt."""

import polars as pl

from dertrust.core.doubts import FOR_WANT_OF_EG, Doubt, first_doubt
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.accounting.days import (
    DOUBTFUL_OVER_RATING,
    LONGEST_EXCUSE_HOURS,
    LONGEST_TIMED_STEP,
)
from dertrust.readers.telemetry.clock import best_of_week
from dertrust.readers.telemetry.quality.glitches import is_off_by_a_thousand

# A fault that lasts less puts no doubt on its day. It still counts as a gap.
DOUBTFUL_HOURS = 3.0
# More than this share of a day's rows are no glitch, but a wrong fleet entry or a broken sensor.
MOST_BAD_ROWS = 0.25
MIN_PEERS = 3

q = pl.col

_EXPECTATIONS = {
    "column": "Expected generation is the export's own.",
    "curve": "Expected generation follows the power curve.",
    "rating": "Expected generation starts from irradiance times the rating.",
    "peers": "Expected generation is the median of the peers that generate, if they are sound.",
}


def with_remarks(days: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Add `notes` and `doubt` to days that are sorted by DER and date."""
    notes, doubts = [], []
    if source.output_signal:
        notes += _notes_on_readings(source)
        doubts += _doubts_on_readings(source)
    else:
        notes.append(pl.lit("An event log alone gives hours, and no energy."))
    clause = "the event category '{}' has no meaning; give it one under events.categories"
    doubts.append((Doubt.UNKNOWN_EVENT, pl.format(clause, q("unmapped").str.head(60))))
    # Only the first is kept, so one that may yet be answered must not hide another.
    doubts.sort(key=lambda doubt: doubt[0] in FOR_WANT_OF_EG)
    return days.with_columns(
        notes=pl.concat_str(notes, separator=" ", ignore_nulls=True),
        **first_doubt(doubts),
    )


def _say(when: pl.Expr, words: str, *figures: pl.Expr) -> pl.Expr:
    texts = (f.cast(pl.Float64).round(1).cast(pl.String).str.strip_suffix(".0") for f in figures)
    return pl.when(when).then(pl.format(words, *texts) if figures else pl.lit(words))


def _notes_on_readings(source: Source) -> list[pl.Expr]:
    zeros = "pug and mug" if source.power_limit else "pug, mug and eprrh"
    no_log = f"With no event log, a stop while the resource is there is forced, and {zeros} are 0."
    return [
        pl.lit(_EXPECTATIONS.get(source.expectation or ""), pl.String),
        _say(~q("has_log"), no_log),
        _say(
            q("has_log") & (q("unexplained") > 0),
            "{} h of stops that the event log does not explain count as forced.",
            q("unexplained"),
        ),
        pl.lit("Rows stand in for messages."),
        _say(q("step") > LONGEST_TIMED_STEP, "The rows are too far apart to give hours."),
        _say(q("glitches") > 0, "Sentinels or impossible values left out: {}.", q("glitches")),
        _say(
            q("conflicts") > 0,
            "Intervals with conflicting duplicates, of which the first is kept: {}.",
            q("conflicts"),
        ),
        _say(
            q("skipped") > 0,
            "Rows left out for being in the hour that daylight saving skips: {}; if the clock "
            "keeps winter time, give time.written_in a fixed offset.",
            q("skipped"),
        ),
        _say(q("late") > 0, "Energy that arrived late is shared among {} intervals.", q("late")),
        _say(q("frozen_hours") > 0, "A sensor was frozen for {} h.", q("frozen_hours")),
        _say(
            q("bridged_kwh") >= 0.05,
            "The counter shows {} kWh generated while readings were missing.",
            q("bridged_kwh"),
        ),
    ]


def _doubt(code: Doubt, when: pl.Expr, words: str, *figures: pl.Expr) -> tuple[Doubt, pl.Expr]:
    return code, _say(when, words, *figures)


def _doubts_on_readings(source: Source) -> list[tuple[Doubt, pl.Expr]]:
    """The first that applies is the doubt."""
    lack = "no wind" if source.der_type == "wind" else "no light"
    witness = "while its neighbours generated" if source.der_type == "wind" else "in daylight"
    # A counter may lag, and count only whole kWh.
    leeway = pl.max_horizontal(q("gaag") / 4, q("peak_kw"), 2)
    doubts = [
        _doubt(
            Doubt.CONFLICTING_ROWS,
            (q("conflicts") > MOST_BAD_ROWS * q("rows")) & (q("conflicts") > 2),
            "{} intervals have conflicting rows, as if two DERs shared this name; "
            "check der_id, site and where",
            q("conflicts"),
        ),
        _doubt(
            Doubt.UNIT_SWITCH,
            q("rescaled") > 0,
            "{} readings were off by a factor of 1,000, as after a switch between W and kW, and "
            "were rescaled; check the unit in the fleet file",
            q("rescaled"),
        ),
        _doubt(
            Doubt.BAD_READINGS,
            q("restored") > 0,
            "{} readings were tenfold or had overflowed a 16-bit register, and were mended",
            q("restored"),
        ),
        _doubt(
            Doubt.BAD_READINGS,
            q("unmetered_kwh") > leeway,
            "its power adds up to {} kWh more than its counter shows",
            q("unmetered_kwh"),
        ),
        _doubt(
            Doubt.LONG_EXCUSE,
            q("long_excused"),
            f"the event log has excused it for {LONGEST_EXCUSE_HOURS // 24} days or more; "
            "check that the event is still in force",
        ),
        _doubt(
            Doubt.FALSE_CALM,
            q("false_calm_hours") >= DOUBTFUL_HOURS,
            f"it stood still and reported {lack} for {{}} h {witness}",
            q("false_calm_hours"),
        ),
        _doubt(
            Doubt.ABOVE_RATING,
            q("above_rating_hours") >= DOUBTFUL_HOURS,
            f"its output was over {DOUBTFUL_OVER_RATING} times its rating for {{}} h; "
            "check rated_kw and the unit",
            q("above_rating_hours"),
        ),
        _doubt(
            Doubt.ABOVE_EXPECTED,
            (q("gaag") > 100 * q("eg")) & (q("gaag") > q("size")),
            "it made over 100 times what was expected; check the sensor and its unit",
        ),
        _doubt(
            Doubt.BAD_READINGS,
            (q("glitches") > MOST_BAD_ROWS * q("rows")) & (q("coverage") < 0.5),
            "{} rows hold sentinels or impossible values; check the sensors and their units",
            q("glitches"),
        ),
    ]
    if source.expectation == "peers":
        few = f"it has fewer than {MIN_PEERS} peers to be compared with"
        doubts.append(_doubt(Doubt.FEW_PEERS, q("peers") < MIN_PEERS, few))
    if source.expectation:
        nothing_expected = ~q("has_expected") & (q("readings") > 0)
        return [
            *doubts,
            _doubt(Doubt.NO_EXPECTATION, nothing_expected, _why_nothing_is_expected(source)),
        ]
    return [
        *doubts,
        _doubt(
            Doubt.BAD_READINGS,
            # A sensor would have decided between the two.
            (-q("unmetered_kwh") > leeway) & (source.resource_signal is None),
            "its counter shows {} kWh more than its power adds up to",
            -q("unmetered_kwh"),
        ),
        _doubt(
            Doubt.UNIT_SWITCH,
            is_off_by_a_thousand() & q("rated_kw").is_null() & (q("coverage") > 0.5),
            "its peak is about 1,000 times off that of its other days, as after a switch between "
            "W and kW (or under snow)",
        ),
        _doubt(
            Doubt.IDLE,
            (q("gaag") == 0) & (q("coverage") > 0.5) & (best_of_week(q("gaag")) > 0),
            "it made nothing all day, against up to {} kWh a day in the week before",
            best_of_week(q("gaag")),
        ),
    ]


def _why_nothing_is_expected(source: Source) -> str:
    if source.expectation == "peers":
        return "its size is unknown or its peers are absent; give it and them a rated_kw"
    if source.awaited_period:
        return "no power curve is fitted yet, as the readings do not span its reference period"
    needed = source.resource_signal if source.expectation != "column" else "expected power"
    return f"expected generation is unknown, for want of {needed} readings or a rating"
