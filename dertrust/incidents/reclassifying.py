"""Changes the figures of annotated records to what the operator has said, and judges them again."""

import numpy as np
import polars as pl

from dertrust.core.doubts import Doubt
from dertrust.core.hourly import Hourly
from dertrust.core.periods import HOUR, with_iso_periods
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.statements import STATEMENTS
from dertrust.incidents.annotations import (
    BOOKED_AS,
    IS_ACCEPTED,
    IS_METER,
    IS_WHOLE,
    Cause,
    by_row,
    pieces_of,
    sentences,
    with_causes,
)
from dertrust.incidents.apportioning import (
    BOOKED,
    HAS_HOURS,
    PARTS,
    apportioned,
    expected_by_hour,
    hours_covered,
    hours_of,
)
from dertrust.incidents.days import DEAD
from dertrust.trust.impossible import LOSSES
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import judge
from dertrust.trust.wording import figure, phrase

# Once less than this share of `eg` is left unexcused, the energy ratios are noise.
LEAST_LEFT = 0.1
# What `accepted_levels` needs of a record.
LEVEL_COLUMNS = [
    *("der_id", "kind", "day", "period_start", "period_end", "period_hours", "eg", "gaag", *LOSSES)
]

q = pl.col

_FREE = q("eg") - pl.sum_horizontal(LOSSES)
_RANGE = ("eg_low", "eg_high")


def accepted_levels(as_read: pl.DataFrame, stretches: pl.DataFrame) -> pl.DataFrame:
    """From each `day` of an accepted stretch on: the share of its own `eg` that the DER had made
    in the stretch so far. Making nothing is no level."""
    rows = with_causes(as_read, stretches).filter(annotation=Cause.ACCEPTED.value)
    rows = rows.filter(_FREE > 0, q("gaag") > DEAD * _FREE).sort("day")
    pieces = pieces_of(rows, stretches).unique("record", keep="last")
    rows = rows.with_columns(by_row(pieces, q("rank"), rows.height))
    level = (q("gaag").cum_sum() / _FREE.cum_sum()).over("der_id", "kind", "rank")
    return rows.select("der_id", "kind", "day", level=level)


def reclassified(
    rows: pl.DataFrame, stretches: pl.DataFrame, levels: pl.DataFrame, network: TrustNetwork
) -> pl.DataFrame:
    """Takes judged rows with `annotation` and `LEARNED_HOURS`, and gives them in any order."""
    columns = rows.columns
    rows = rows.sort("day").join_asof(
        levels, on="day", by=["der_id", "kind"], check_sortedness=False
    )
    # A learned expectation has taken the level in already.
    rows = rows.with_columns(
        level=pl.when(q("eg_low").is_null(), _FREE > 0, q("level") < 1).then("level")
    )
    changes = q("annotation").is_not_null() | q("level").is_not_null()
    others, rows = rows.filter(~changes).select(columns), rows.filter(changes)
    if rows.is_empty():
        return others
    pieces = pieces_of(rows, stretches)
    rows = _without_wrong_readings(_at_accepted_level(rows), pieces.filter(IS_METER))
    rows = _with_losses_moved(rows, pieces.filter(~IS_METER, ~IS_ACCEPTED))
    rows = with_iso_periods(judge(_without_answered_statements(rows, pieces), network))

    # Where the annotation has left nothing to judge, the usual reason would blame the data.
    reason = (
        pl.when(q("annotation").eq_missing(Cause.METER.value), q("gaag").is_null())
        .then(pl.lit("Its readings are wrong, so what it made is unknown."))
        .when("is_all_excused", q("verdict") != "untrusted")
        .then(pl.lit("Nearly all that was expected is excused, so its output is not judged."))
        .otherwise("reason")
    )
    lowered = phrase(
        " An operator has accepted {}% of the usual expectation as normal.",
        figure((100 * q("level")).round()),
    )
    reason += sentences(pieces, rows.height) + lowered.fill_null("")
    return pl.concat([others, rows.with_columns(reason=reason).select(columns)])


def _without_answered_statements(rows: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """A statement is of the whole period, so only a cause for the whole of it can excuse it."""
    cause = pl.lit(by_row(pieces.filter(IS_WHOLE), q("cause"), rows.height))
    is_excused = cause.is_in([Cause.EXTERNAL.value, Cause.CURTAILED.value, Cause.METER.value])
    rows = rows.with_columns(pl.when(~is_excused.fill_null(False)).then(q(STATEMENTS)))
    is_accepted = cause.eq_missing(Cause.ACCEPTED.value) | q("level").is_not_null()
    return rows.with_columns(pl.when(~is_accepted).then("stated_output"))


def _at_accepted_level(rows: pl.DataFrame) -> pl.DataFrame:
    """No less is expected than was made, so that a repair does not look like impossible output."""
    made = pl.when(q("annotation").ne_missing(Cause.METER.value)).then(q("gaag") / _FREE)
    scale = pl.when(q("level").is_not_null()).then(pl.max_horizontal("level", made).clip(0, 1))
    return rows.with_columns(q("eg", "gap_kwh", *BOOKED) * scale.fill_null(1.0))


def _without_wrong_readings(rows: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """Wrong hours become a gap. A total that holds any wrong reading is unknown."""
    rows = rows.with_row_index("record")
    is_wrong = q("record").is_in(pieces["record"].implode())
    # An `eg` from the DER's own history rests on the same wrong readings, so it goes too.
    by_history = is_wrong & q("eg_source").eq_missing("history")
    rows = rows.with_columns(
        pl.when(~by_history).then(q("eg", "eg_source", "gap_kwh", *_RANGE)),
        doubt=pl.when(is_wrong).then(pl.lit("some of its readings are wrong")).otherwise("doubt"),
        doubt_code=pl.when(is_wrong).then(pl.lit(Doubt.BAD_READINGS.value)).otherwise("doubt_code"),
    )
    timed = apportioned(pieces, rows.drop("record")).filter(HAS_HOURS, ~IS_WHOLE).sort("record")
    has_gap = q("record").is_in(timed["record"].implode())
    unknown = q("stopped_at", *(name for name in QUANTITY_NAMES if name != "eg"))
    parts = [rows.filter(~has_gap).with_columns(pl.when(~is_wrong).then(unknown))]
    if timed.height:
        parts.append(_with_gaps(rows.filter(has_gap), timed))
    return pl.concat(parts).sort("record").drop("record")


def _with_gaps(rows: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """Turns the hours that `pieces` cover into gaps. Both frames must be sorted by `record`."""
    firsts = pieces["record"].is_first_distinct().arg_true().to_numpy()
    wrong = np.maximum.reduceat(hours_covered(pieces), firsts)
    inside = pieces.group_by("record", maintain_order=True).agg(q("^in_.*$").sum())
    hourly = hours_of(rows)
    left = hourly * (1 - wrong[:, None])
    taken, read = (hourly - left).sum(2), hourly[:, Hourly.READ]
    weights = rows["shares"].to_numpy() * read
    idle_calm = hourly[:, Hourly.IDLE] * ~rows["has_resource"].to_numpy()
    due = pl.lit(pl.Series((expected_by_hour(rows, hourly) * wrong).sum(1), nan_to_null=True))
    # What is excused stays so, and `eg` never held it.
    due -= pl.sum_horizontal(
        q(name) * inside[f"in_{name}"] for name in BOOKED if name not in LOSSES
    )
    eg = (q("eg") - due).clip(0)
    return rows.with_columns(
        *(q(name) * (1 - inside[f"in_{name}"]) for name in (*LOSSES, "foh")),
        q(*_RANGE) * (eg / q("eg")).fill_nan(1.0),
        eg=eg,
        gaag=pl.Series(left[:, Hourly.KWH].sum(1)).round(6),
        sh=(q("sh") - pl.Series(taken[:, Hourly.READ] - taken[:, Hourly.IDLE])).clip(0),
        ruh=(q("ruh") - pl.Series((idle_calm * wrong).sum(1))).clip(0),
        cuxmsg=q("cuxmsg") * 0,
        coverage=q("coverage")
        * pl.Series(1 - (wrong * (weights > 0)).sum(1) / (weights > 0).sum(1).clip(1)),
        gap_hours=q("gap_hours").fill_null(0.0) + pl.Series(taken[:, Hourly.READ]),
        gap_kwh=q("gap_kwh").fill_null(0.0) + q("eg") - eg,
        hourly=pl.Series(left.reshape(rows.height, -1)).cast(rows.schema["hourly"]),
    )


def _with_losses_moved(rows: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """Books the losses in each piece under the piece's cause. `gaag` stays as it is, and so does
    the sum of `eg` and what is excused."""
    pieces = apportioned(pieces, rows)
    taken = {name: (q(name) * q(f"in_{name}")).fill_null(0.0) for name in PARTS}
    lost = pl.sum_horizontal(taken[name] for name in PARTS if name != "foh")
    was_not_forced = pl.sum_horizontal(taken[name] for name in BOOKED if name != "fug") > 0

    def of(cause: str, value: pl.Expr) -> pl.Expr:
        return pl.when(cause=cause).then(value).otherwise(0.0)

    moves = pieces.select(
        "record",
        **{name: of(cause, lost) - taken[name] for cause, name in BOOKED_AS.items()},
        foh=of("forced", taken["foh"]) - taken["foh"],
        curtailed=of("curtailed", taken["foh"]),
        external=of("external", taken["foh"]),
        forced=of("forced", was_not_forced * (q("end") - q("start")).dt.total_seconds() / HOUR),
    )
    moves = moves.group_by("record").sum()
    move = {n: pl.lit(by_row(moves, q(n), rows.height).fill_null(0.0)) for n in moves.columns[1:]}

    def plus(name: str, more: pl.Expr) -> pl.Expr:
        changed = (q(name).fill_null(0.0) + more).round(9).clip(0)
        return pl.when(more != 0).then(changed).otherwise(name).alias(name)

    eg = (q("eg") - move["external_kwh"] - move["curtailed_kwh"]).round(9).clip(0)
    eg = pl.when(eg.is_close(q("eg"))).then("eg").otherwise(eg)
    # The hours of work and of outside causes are those that no quantity counts.
    uncounted = q("period_hours") - q("sh") - pl.sum_horizontal("foh", "ruh", "gap_hours")
    foh = plus("foh", move["foh"] + uncounted.clip(0, move["forced"]).fill_null(0.0))
    is_all_excused = (eg < LEAST_LEFT * q("eg")).fill_null(False)
    return rows.with_columns(
        *(plus(name, move[name]) for name in BOOKED),
        foh,
        # A unit that stands still on an order is in service, as in an event log.
        q("sh", "eprrh") + move["curtailed"],
        # A report's hours must still add up to its period.
        q("ruh") + move["external"] * (q("reader") != "telemetry"),
        q(*_RANGE) * pl.when(q("eg") > 0).then(eg / q("eg")).otherwise(1.0),
        eg=eg,
        low_resource=pl.when(is_all_excused).then(True).otherwise("low_resource"),
        stopped_at=pl.when(foh.ne_missing(0)).then("stopped_at"),
        is_all_excused=is_all_excused,
    )
