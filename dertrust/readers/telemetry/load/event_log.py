"""An event log: what each of its rows means, and the one state that a DER is in at each moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.periods import HOUR
from dertrust.core.quantities import label_key
from dertrust.fleet.layout import Events, Time
from dertrust.fleet.source import EVERY_DER
from dertrust.fleet.states import CATEGORIES, OUTAGES, STATES, STOPS
from dertrust.readers.telemetry import clock
from dertrust.readers.telemetry.frames import DER_DAY, EVENT_LOG, declared
from dertrust.readers.telemetry.overlap import Floats, integrate, windows_of

# Where such a row has no end, it is still going on, whatever else is logged meanwhile.
_STAY_OPEN = (*OUTAGES, "external", "force_majeure", "curtailed")
_PIECE = ("der", "start", "end", "state")


def as_log(rows: pl.DataFrame, events: Events, time: Time, zone: str | None) -> pl.DataFrame:
    """Each event once, in order, with its instants and its state."""
    rows = _with_instants(_for_each_der(rows), time)
    # Of rows with one timestamp the later holds, so a file with the newest on top is turned over.
    position = pl.int_range(pl.len()).over("part")
    newest_first = (pl.col("start").first() > pl.col("start").last()).over("part")
    rows = rows.with_columns(position=pl.when(newest_first).then(-position).otherwise(position))
    # An event that was open in one drop comes again in the next, with its end.
    same_event = ("der", "start", "code" if events.code else "category")
    log = (
        rows.with_columns(pl.col("end").drop_nulls().first().over(same_event))
        .unique(same_event, keep="first", maintain_order=True)
        .sort("der", "start", "position")
    )
    return declared(_with_states(clock.with_local_day(log, zone), events), EVENT_LOG)


def _for_each_der(rows: pl.DataFrame) -> pl.DataFrame:
    """An event that names no DER, such as a grid outage, holds for all the DERs of the site."""
    names = rows["der"].dtype
    if not isinstance(names, pl.Enum) or EVERY_DER not in names.categories:
        return rows
    ders = names.categories.filter(names.categories != EVERY_DER).cast(names).to_frame("der")
    shared = rows.filter(pl.col("der") == EVERY_DER).drop("der").join(ders, how="cross")
    return pl.concat([rows.filter(pl.col("der") != EVERY_DER), shared], how="diagonal")


def _with_instants(rows: pl.DataFrame, time: Time) -> pl.DataFrame:
    def instant(prefix: str, second_pass: bool = False) -> pl.Expr:
        wall, offset = pl.col(f"{prefix}wall"), pl.col(f"{prefix}offset")
        # A time in the hour that the clock skipped was written before the clock was set.
        tries = (wall, wall + HOUR)
        return pl.coalesce(clock.instant(at, offset, time, pl.lit(second_pass)) for at in tries)

    start, end = pl.col("start"), pl.col("end")
    rows = rows.with_columns(start=instant(""), end=instant("end_"))
    in_order = pl.when(end < start).then(instant("end_", second_pass=True)).otherwise(end)
    return rows.with_columns(end=in_order.fill_null(start + pl.col("seconds")).clip(start))


def _with_states(log: pl.DataFrame, events: Events) -> pl.DataFrame:
    def meanings(column: str, known: dict[str, str]) -> pl.Expr:
        known = {_key(name): meaning for name, meaning in known.items()}
        written = {cell: known.get(_key(cell)) for cell in log[column].unique()}
        return pl.col(column).replace_strict(written, default=None, return_dtype=pl.String)

    mapped = pl.coalesce(
        meanings("code", dict(events.codes)),
        meanings("category", {**CATEGORIES, **events.categories}),
        pl.lit(events.otherwise, pl.String),
    )
    # In a log of state changes, a row with no meaning makes the state unknown. In a log of events
    # it is a mere message.
    fallback = "ignore" if events.starts or events.has_ends else "unknown"
    fallback = "unknown" if events.stops else fallback
    state = pl.when("sets_state").then(mapped.fill_null(fallback)).otherwise(pl.lit("ignore"))
    interrupted = pl.when(state.is_in(list(OUTAGES))).then(state).forward_fill().over("der")
    return log.with_columns(
        state=pl.when(state == "suspended").then(interrupted.fill_null("unknown")).otherwise(state),
        starts=meanings("code", dict(events.starts)),
        unmapped=pl.when("sets_state", mapped.is_null(), pl.col("category") != "").then("category"),
    )


def _key(cell: str) -> str:
    # The codes -1 and 1 differ, where the spellings of a category do not.
    is_number = cell.lstrip("-").replace(".", "").isdecimal()
    return cell.removesuffix(".0") if is_number else label_key(cell)


def daily_messages(log: pl.DataFrame) -> pl.DataFrame:
    return log.group_by(DER_DAY).agg(
        log_expected=(~pl.col("unexpected")).sum(),
        log_unexpected=pl.col("unexpected").sum(),
        unmapped=pl.col("unmapped").drop_nulls().first(),
    )


@dataclass(frozen=True)
class Timeline:
    # Disjoint pieces, and the position in STATES of each one's state; -1 where the log is silent.
    pieces: Floats
    states: NDArray[np.int64]

    @classmethod
    def of(
        cls, log: pl.DataFrame, events: Events, days: pl.DataFrame, running: pl.DataFrame | None
    ) -> Self:
        """`days` are those to cover. `running` has the intervals in which a DER generated."""
        limits = days.group_by("der").agg(
            earliest=pl.col("day_start").min(), latest=pl.col("day_end").max()
        )
        log = log.join(limits, on="der", maintain_order="left")
        layers = [_lasting_states(log, events)]
        if events.has_ends:
            layers += [log.drop_nulls("end"), _open_events(log, events, running)]
            layers.append(_service_between_stops(log, events))
        stated = pl.concat(layer.select(_PIECE) for layer in layers)
        return cls(*_prevailing_states(stated.filter(pl.col("end") > pl.col("start"))))

    def hours(self, state: str, windows: Floats) -> pl.Series:
        in_state = (self.states == STATES.index(state)).astype(np.float64)
        return pl.Series(state, integrate(self.pieces, in_state, windows)).round(9)


def _lasting_states(log: pl.DataFrame, events: Events) -> pl.DataFrame:
    """States that last until the next change."""
    state = pl.col("state")
    if events.starts:
        # After a stop, nothing is known until the unit says that it has started again.
        after_stop = pl.lit("unknown") if events.has_ends else state
        is_stop = state.is_in([*STOPS, "unknown"]) if events.has_ends else state != "ignore"
        change = pl.coalesce("starts", pl.when(is_stop).then(after_stop))
    elif events.has_ends:
        change = pl.when(pl.col("end").is_null() & ~state.is_in(_STAY_OPEN)).then(state)
    else:
        change = state
    changes = log.with_columns(state=change).filter(state != "ignore")
    changes = changes.sort("der", "start", pl.col("starts").is_not_null(), maintain_order=True)
    return changes.with_columns(end=clock.next_in_der(pl.col("start")).fill_null(pl.col("latest")))


def _open_events(log: pl.DataFrame, events: Events, running: pl.DataFrame | None) -> pl.DataFrame:
    """Events with no end yet. They last until the log or the meter shows the unit at work."""

    def first_after(events_open: pl.DataFrame, moments: pl.DataFrame, name: str) -> pl.DataFrame:
        return events_open.join_asof(
            moments.select("der", "start", pl.col("start").alias(name)),
            on="start",
            by="der",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )

    state = pl.col("state")
    recovered = pl.col("starts").is_not_null() if events.starts else state == "service"
    still_open = log.filter(pl.col("end").is_null() & state.is_in(_STAY_OPEN))
    still_open = first_after(still_open, log.filter(recovered), "logged")
    still_open = first_after(still_open, log.clear() if running is None else running, "metered")
    metered = pl.when(state != "curtailed").then("metered")
    return still_open.with_columns(end=pl.min_horizontal("logged", metered, "latest"))


def _service_between_stops(log: pl.DataFrame, events: Events) -> pl.DataFrame:
    """A log that never says that a unit is in service lists only the exceptions to it."""
    says_so = ((pl.col("state") == "service") & pl.col("end").is_null()).any().over("der")
    silent = log.clear() if events.starts else log.filter(~says_so).unique("der")
    return silent.with_columns(start="earliest", end="latest", state=pl.lit("service"))


def _prevailing_states(stated: pl.DataFrame) -> tuple[Floats, NDArray[np.int64]]:
    """Cuts time at every start and end. In each piece, the state that is last in STATES wins."""
    windows = windows_of(stated, pl.col("start"), pl.col("end"))
    edges = np.unique(windows)
    states = np.full(max(edges.size - 1, 0), -1)
    for priority, state in enumerate(STATES):
        starts, ends = np.sort(windows[:, (stated["state"] == state).to_numpy()])
        begun, ended = (np.searchsorted(at, edges[:-1], side="right") for at in (starts, ends))
        states[begun > ended] = priority
    return np.array([edges[:-1], edges[1:]]), states
