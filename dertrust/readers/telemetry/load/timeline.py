"""The one state that each DER is in at each moment, from events that overlap or stay open."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.fleet.layout import Events
from dertrust.fleet.states import OUTAGES, STATES, STOPS
from dertrust.readers.telemetry.clock import next_in_der
from dertrust.readers.telemetry.overlap import Floats, integrate, spans

# Where such a row has no end, it is still going on, whatever else is logged meanwhile.
_STAY_OPEN = (*OUTAGES, "external", "curtailed")
_SPAN = ("der", "start", "end", "state")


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
            dawn=pl.col("day_start").min(), horizon=pl.col("day_end").max()
        )
        log = log.join(limits, on="der", maintain_order="left")
        layers = [_lasting_states(log, events)]
        if events.has_ends:
            layers += [log.drop_nulls("end"), _open_events(log, events, running)]
            layers.append(_service_between_stops(log, events))
        stated = pl.concat(layer.select(_SPAN) for layer in layers)
        return cls(*_uppermost(stated.filter(pl.col("end") > pl.col("start"))))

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
    return changes.with_columns(end=next_in_der(pl.col("start")).fill_null(pl.col("horizon")))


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
    return still_open.with_columns(end=pl.min_horizontal("logged", metered, "horizon"))


def _service_between_stops(log: pl.DataFrame, events: Events) -> pl.DataFrame:
    """A log that never says that a unit is in service lists only the exceptions to it."""
    says_so = ((pl.col("state") == "service") & pl.col("end").is_null()).any().over("der")
    silent = log.clear() if events.starts else log.filter(~says_so).unique("der")
    return silent.with_columns(start="dawn", end="horizon", state=pl.lit("service"))


def _uppermost(stated: pl.DataFrame) -> tuple[Floats, NDArray[np.int64]]:
    windows = spans(stated, pl.col("start"), pl.col("end"))
    edges = np.unique(windows)
    states = np.full(max(edges.size - 1, 0), -1)
    for priority, state in enumerate(STATES):
        starts, ends = np.sort(windows[:, (stated["state"] == state).to_numpy()])
        begun, ended = (np.searchsorted(at, edges[:-1], side="right") for at in (starts, ends))
        states[begun > ended] = priority
    return np.array([edges[:-1], edges[1:]]), states
