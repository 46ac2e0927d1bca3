"""The frames that pass between the steps: what readers give, and what judging adds to it."""

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.periods import MOMENT, with_typed_periods
from dertrust.core.quantities import QUANTITY_NAMES

# One DER over one period: what every kind of input becomes before it is judged.
RECORD_SCHEMA = pl.Schema(
    {
        "der_id": pl.String(),
        "der_type": pl.String(),
        "period_start": MOMENT,
        "period_end": MOMENT,
        "source": pl.String(),
        # lookup, slm, table or telemetry.
        "reader": pl.String(),
        **dict.fromkeys(QUANTITY_NAMES, pl.Float64()),
        # Set only where the input states the period, not where timestamps merely suggest it.
        "period_hours": pl.Float64(),
        # A clause that says why the record cannot be trusted, whatever its figures.
        "doubt": pl.String(),
        # What was assumed, in sentences.
        "notes": pl.String(),
        # JSON by quantity: start and end (characters), unit as written, confidence, excerpt.
        "evidence": pl.String(),
        # JSON by quantity: why the reader gave no value for a figure that it saw.
        "abstained": pl.String(),
        # Equal for documents that use the same labels.
        "layout": pl.String(),
        # For telemetry, the share of the day's hours (solar: daylight) with data.
        "coverage": pl.Float64(),
        "rated_kw": pl.Float64(),
        # Too little sun or wind for the energy ratios to mean anything.
        "low_resource": pl.Boolean(),
        # What gaps and frozen sensors would add to foh and fug if they hid an outage.
        "gap_hours": pl.Float64(),
        "gap_kwh": pl.Float64(),
        # A member of `Doubt`, wherever there is a `doubt`.
        "doubt_code": pl.String(),
        # The DER's site, as the input or the fleet file gives it.
        "site": pl.String(),
        # The sheet, attachment, archive member or JSON array of `source`, if it has several.
        "part": pl.String(),
        # stated, sensor, neighbours or history. A learned `eg` also has the bounds of its error.
        "eg_source": pl.String(),
        "eg_low": pl.Float64(),
        "eg_high": pl.Float64(),
        # What was not made for an outside cause or on an order. It is excused, so `eg` lacks it.
        "external_kwh": pl.Float64(),
        "curtailed_kwh": pl.Float64(),
        # The local hour, with its fraction, in which the day's first forced outage began. Null
        # for one that was already there when the day, or its sun or wind, began.
        "stopped_at": pl.Float64(),
        # In forced, planned and maintenance outages together (solar: of daylight).
        "down_hours": pl.Float64(),
        # Irradiation times the rating, so that `gaag` over this is the performance ratio.
        "reference_kwh": pl.Float64(),
        # The cause that an operator has given for the period, or for part of it.
        "annotation": pl.String(),
        # What a text or table states in place of quantities. These can only lower a verdict.
        # The first two are shares, of the time or energy and of what was expected or budgeted.
        "stated_availability": pl.Float64(),
        "stated_output": pl.Float64(),
        # The length of the unplanned stops that are given by their clock times.
        "stated_outage_hours": pl.Float64(),
        # The words which say that the unit is out of order, such as `FAULT` or `down all day`.
        "stated_fault": pl.String(),
        # Whether `gaag` is a day counter, which may have been read before the day was over.
        "running": pl.Boolean(),
        # The local hour, with its fraction, at which that counter was read, if the text says.
        "read_at": pl.Float64(),
        # The counter's number where no unit is written. `gaag` is null until something shows one.
        "bare_figure": pl.Float64(),
    }
)

BOUND_COLUMNS = [f"bound_{name}" for name in METRIC_NAMES]
SHAPLEY_COLUMNS = [f"shapley_{name}" for name in METRIC_NAMES]
ATTENTION_COLUMNS = [f"attention_{name}" for name in METRIC_NAMES]
JUDGED_SCHEMA = pl.Schema(
    {
        **dict.fromkeys((*METRIC_NAMES, "trust"), pl.Float64()),
        "verdict": pl.String(),
        "reason": pl.String(),
        # The trust of a perfect unit. With the Shapley values it adds up to `trust`.
        "reference_trust": pl.Float64(),
        **dict.fromkeys((*SHAPLEY_COLUMNS, *ATTENTION_COLUMNS, *BOUND_COLUMNS), pl.Float64()),
    }
)
# Read from the unit's own meter, by telemetry or a day counter, and not from someone's report.
IS_METERED = pl.col("reader").eq_missing("telemetry") | pl.col("running").eq_missing(True)
# Nearly all devices with a day counter are solar inverters, and few of them say so.
IS_SOLAR = pl.coalesce(pl.col("der_type") == "solar", "running", False)
# Output far above a learned expectation is a gain that has yet to be learned.
IS_GAIN = pl.col("eg_low").is_not_null() & (pl.col("gaag") > pl.col("eg")).fill_null(False)
# A logger that writes only blanks has stopped reporting.
IS_BLANK = pl.col("reader").eq_missing("telemetry") & pl.coalesce("gaag", "sh", "foh").is_null()
# Two ways of writing one figure, as after a spreadsheet has rounded it, differ by less than this.
SAME_FIGURE = 1e-3
VERDICTS_WORST_FIRST = ("untrusted", "unscored", "provisional", "trusted")
# Sorting by this puts the worst verdict first.
SEVERITY = pl.col("verdict").cast(pl.Enum(VERDICTS_WORST_FIRST)).to_physical()

_LEADING_COLUMNS = (
    *("der_id", "der_type", "period_start", "period_end", "source", "reader", "model"),
    *QUANTITY_NAMES,
    *METRIC_NAMES,
    *("trust", "verdict", "reason"),
)
_TYPES = {**JUDGED_SCHEMA, "row": pl.Int64(), **RECORD_SCHEMA}
_TYPES |= dict.fromkeys(("period_start", "period_end", "model"), pl.String())
# A judged record as users get it. Its period is ISO text.
ROW_SCHEMA = pl.Schema({name: _TYPES[name] for name in (*_LEADING_COLUMNS, *_TYPES)})
# What telemetry adds to a record whose `eg` is yet to be learned. See `core/hourly.py`.
TO_LEARN_FROM = pl.Schema({"hourly": pl.List(pl.Float32), "latitude": pl.Float64()})
MEASURED_SCHEMA = pl.Schema({**ROW_SCHEMA, **TO_LEARN_FROM})
_NULLS = {name: pl.lit(None, dtype).alias(name) for name, dtype in RECORD_SCHEMA.items()}


def as_records(frame: pl.DataFrame) -> pl.DataFrame:
    """The record columns in order, null where `frame` lacks one, then its other columns."""
    frame = with_typed_periods(frame)
    given = frame.schema
    retyped = {n: dtype for n, dtype in RECORD_SCHEMA.items() if given.get(n, dtype) != dtype}
    frame = frame.cast(pl.Schema(retyped)) if retyped else frame
    if absent := [null for name, null in _NULLS.items() if name not in given]:
        frame = frame.with_columns(absent)
    return frame[[*RECORD_SCHEMA, *(name for name in given if name not in RECORD_SCHEMA)]]
