"""What keeps a record from being `trusted`, however high its score."""

from dataclasses import dataclass
from functools import cache

import polars as pl

from dertrust.core.doubts import IS_PART_OF_DAY, Doubt
from dertrust.core.quantities import QUANTITIES, QUANTITY_NAMES
from dertrust.core.records import IS_METERED
from dertrust.trust.bounds import one_glitch
from dertrust.trust.impossible import impossibilities, is_impossible
from dertrust.trust.policy import FAULT_LIMITS
from dertrust.trust.wording import amount, figure, joined, phrase

LEAST_COVERAGE = 0.8
# A report on a solar unit may count only the hours of daylight, which fill this much of a period.
LEAST_DAYLIGHT_HOURS = 0.25
# Beyond this many, missing quantities are listed by their short names alone.
MOST_SPELLED_OUT = 3
# A meter that gives only totals shows no stops, so it must come this near to what was expected.
LEAST_OF_EXPECTED = 0.9
# θ leaves room for an `eg` that is nominal. A learned one is what the DER really makes, so a day
# under this share of its lower bound has had a loss.
SURELY_SHORT = 0.85


@dataclass(frozen=True)
class Caveat:
    applies: pl.Expr
    clause: pl.Expr
    action: str | None = None


@cache
def caveats() -> dict[str, Caveat]:
    """By the name of the column in which `judge` notes where each applies."""
    return {f"caveat_{number}": caveat for number, caveat in enumerate(_caveats())}


def _caveats() -> list[Caveat]:
    """The most pressing first, for a frame that holds the metrics and what `judge` adds to them."""
    q = pl.col
    broken = joined((pl.when(breaks).then(how) for breaks, how in impossibilities()), ", and ")
    # The reason for a failure gives the shortfall already.
    is_said = q("doubt_code").eq_missing(Doubt.LOW_OUTPUT.value) & ~q("passes")
    return [
        Caveat(
            is_impossible(),
            phrase("the values are impossible, as {}", broken),
            "check the figures and their units at the source",
        ),
        Caveat(q("doubt").is_not_null() & ~is_said, q("doubt").str.strip_chars_end(". ")),
        Caveat(
            q("coverage") < LEAST_COVERAGE,
            phrase("data covers only {}% of the day", figure((100 * q("coverage")).floor())),
            "check the logger and its link",
        ),
        Caveat(
            lacks_hours(),
            phrase(
                "its hours account for only {} of the period's {}",
                amount("sh", q("sh") + q("foh") + q("ruh")),
                amount("sh", q("period_hours")),
            ),
            "check the period, and what the unit did in the rest of it",
        ),
        Caveat(
            q("fails_with_gaps"),
            phrase(
                "{} of missing or frozen readings could hide a stop that would fail the unit",
                amount("foh", q("gap_hours").fill_null(0.0)),
            ),
            "check what the unit did in those hours",
        ),
        Caveat(
            q("turns_on_eg"),
            phrase(
                "it made {}, where anything from {} to {} may have been due",
                amount("gaag"),
                figure(q("eg_low")),
                amount("eg", q("eg_high")),
            ),
        ),
        Caveat(
            q("passes")
            & ~q("turns_on_eg")
            & q("sh").is_not_null()
            & (q("gaag") < SURELY_SHORT * q("eg_low")),
            phrase("it made only {} of the {} expected", amount("gaag"), amount("eg")),
            "check for a stop, derating or soiling",
        ),
        Caveat(
            q("passes") & is_judged_by_total() & (q("gaag") < LEAST_OF_EXPECTED * q("eg")),
            phrase(
                "it made {} of the {} expected, and a total does not show whether it stopped",
                amount("gaag"),
                amount("eg"),
            ),
        ),
        Caveat(
            pl.any_horizontal(q(*QUANTITY_NAMES).is_null())
            & ~is_judged_by_total()
            & ~IS_PART_OF_DAY,
            _missing_clause(),
            "supply what is missing",
        ),
        Caveat(
            q("eg_low").is_not_null() & ~IS_METERED,
            pl.lit("it states no expected generation"),
        ),
        Caveat(
            q("low_resource"),
            phrase(
                "there was too little {} to judge the output{}",
                q("der_type").replace_strict({"solar": "sun", "wind": "wind"}, default="resource"),
                phrase(" ({} expected)", amount("eg")).fill_null(""),
            ),
        ),
        Caveat(
            one_glitch() & (q("reputation") <= FAULT_LIMITS["reputation"]),
            phrase(
                "one glitch among only {} sound readings leaves reputation unclear",
                amount("cexmsg"),
            ),
        ),
        *_undefined_metrics(),
    ]


def is_judged_by_total() -> pl.Expr:
    """A meter that is read too seldom to give hours, beside an `eg` that is not its own."""
    q = pl.col
    is_metered = (IS_METERED | (q("reader") == "standing")) & (q("eg_source") != "stated")
    return (is_metered & q("sh").is_null() & (q("eg") > 0) & (q("gaag") >= 0)).fill_null(False)


def lacks_hours() -> pl.Expr:
    """As when one day's figures stand under a month's name. Telemetry has `coverage` instead."""
    q = pl.col
    # The hours of planned work and maintenance are not among those that a record states.
    at_work = 1 - ((q("pug") + q("mug")) / q("eg")).fill_nan(0).fill_null(0).clip(0, 1)
    least = pl.when(der_type="wind").then(LEAST_COVERAGE).otherwise(LEAST_DAYLIGHT_HOURS)
    is_short = q("sh") + q("foh") + q("ruh") < least * at_work * q("period_hours")
    return (is_short & ~q("reader").is_in(["telemetry", "standing"]).fill_null(False)).fill_null(
        False
    )


def _missing_clause() -> pl.Expr:
    few = pl.sum_horizontal(pl.col(*QUANTITY_NAMES).is_null()) <= MOST_SPELLED_OUT
    names = []
    for name, quantity in QUANTITIES.items():
        why = phrase(": {}", pl.col("abstained").str.json_path_match(f"$.{name}"))
        spelled_out = phrase(
            f"{quantity.meaning} ({name}{{}})", why.str.strip_chars_end(". ").fill_null("")
        )
        label = pl.when(few | why.is_not_null()).then(spelled_out).otherwise(pl.lit(name))
        names.append(pl.when(pl.col(name).is_null()).then(label))
    return phrase("values are missing for {}", joined(names, ", "))


def _undefined_metrics() -> list[Caveat]:
    """A metric whose quantities are all there, and whose denominator is not positive."""

    def undefined(metric: str, *needs: str) -> pl.Expr:
        return pl.col(metric).is_null() & pl.all_horizontal(pl.col(*needs).is_not_null())

    return [
        Caveat(
            (pl.col("eg") == 0) & ~pl.col("low_resource"),
            pl.lit("no generation was expected, so availability and productivity are undefined"),
        ),
        Caveat(
            undefined("reliability", "foh", "sh", "ruh", "eprrh"),
            pl.lit("no hours were counted, so reliability is undefined"),
        ),
        Caveat(
            undefined("reputation", "cexmsg", "cuxmsg"),
            pl.lit("no messages were counted, so reputation is undefined"),
        ),
    ]
