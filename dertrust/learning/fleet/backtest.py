"""Replays a history through scoring's own expectation and detection, which use only the past.

It is replayed once as it was, and several times with losses of known size put in. An annotation is
made after the fact, so it is hidden and serves as a label. Only an accepted level stays in force.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import batched

import numpy as np
import polars as pl

from dertrust.core.periods import with_iso_periods
from dertrust.core.tuning import Tuning
from dertrust.expectation.baselines import Baselines
from dertrust.expectation.records import POOL, to_be_learned, with_learned
from dertrust.incidents.annotations import IS_ACCEPTED, IS_METER, with_causes
from dertrust.incidents.days import COLUMNS
from dertrust.incidents.detection import LARGE_LOSS, Watch
from dertrust.incidents.following import follow, still_open
from dertrust.incidents.schema import Kind
from dertrust.learning.fleet.history import History
from dertrust.learning.fleet.losses import (
    FAULT_SCHEMA,
    KEY,
    draw_losses,
    labelled_days,
    records_with_losses,
    with_delays,
)
from dertrust.learning.fleet.outcome import SIZES, WITHIN_DAYS, Outcome
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import judge

# A DER gets one loss in this many days, so that most of its neighbours are sound at any time.
DAYS_A_LOSS = 60
# An annotation explains an incident that comes within this many days of it. Also, a gap in the
# reports of up to this length, such as a weekend, does not keep a loss from being put in.
NEAR_DAYS = 2
_MODEL = "backtest"

q = pl.col


@dataclass
class _Replay:
    """The judged records under one setting of the expectation."""

    tuning: Tuning
    earlier: pl.DataFrame
    # As they stood when the judged days began.
    pools: dict[str, Baselines]
    as_it_was: pl.DataFrame
    with_losses: list[pl.DataFrame] = field(default_factory=list)


class Backtest:
    """Judges the days from `first` on. Every tuning meets the same losses: `trials` of each size
    for each DER, on days for which neither an annotation nor the `baseline` knows of a fault."""

    def __init__(
        self, history: History, first: date, network: TrustNetwork, baseline: Tuning, trials: int
    ) -> None:
        self.records = with_causes(history.records, history.stretches.filter(IS_ACCEPTED))
        self.first, self.last = first, self.records.select(q("day").max()).item() or first
        self.network, self.baseline, self.trials = network, baseline, trials
        self.labels = history.stretches.select(
            "der_id",
            first_day=q("start").dt.date().clip(self.records.select(q("day").min()).item()),
            last_day=(q("end") - timedelta(seconds=1)).dt.date().clip(None, self.last),
            label=pl.when(IS_ACCEPTED | IS_METER | (q("end") - q("start") < timedelta(1)))
            .then(pl.lit("unclear"))
            .otherwise(pl.lit("fault")),
        ).filter(q("first_day") <= q("last_day"))
        self._replays: dict[tuple[int, float], _Replay] = {}

    def run(self, tuning: Tuning) -> Outcome:
        replay, watches = self._replay(tuning), dict[str, Watch]()
        replay.with_losses = replay.with_losses or self._with_losses(replay)
        follow(replay.earlier, watches, {_MODEL: tuning})
        episodes = self._episodes(replay.as_it_was, deepcopy(watches), tuning)
        losses = [with_delays(FAULT_SCHEMA.to_frame(), episodes)]
        for put_in, rows in zip(self._rounds, replay.with_losses, strict=True):
            found = self._episodes(rows, deepcopy(watches), tuning)
            # What would have been raised on that day anyway did not notice the loss.
            losses.append(with_delays(put_in, found.join(episodes, ["der_id", "raised"], "anti")))
        judged = self.records.filter(q("day") >= self.first)
        spans = judged.group_by("der_id").agg(days=q("day").max() - q("day").min() + timedelta(1))
        return Outcome(
            errors=self.errors(tuning),
            losses=pl.concat(losses).select(
                "der_id",
                day="first_day",
                size=(1 - q("share_of_expected")).round(3),
                delay=pl.when(q("delay") < WITHIN_DAYS).then("delay"),
            ),
            unexplained=self._unexplained(episodes, replay),
            annotated=self._annotated(episodes),
            watched=spans.with_columns(q("days").dt.total_days()),
        )

    def errors(self, tuning: Tuning) -> pl.DataFrame:
        """Of `eg`, on the sound days on which it was learned from a sensor or from neighbours."""
        rows = self._replay(tuning).as_it_was.join(self._days.filter(label="sound"), KEY, "semi")
        is_told = q("eg_low").is_not_null() & (q("eg_source") != "history")
        rows = rows.filter(is_told, q("gaag") > 0, q("low_resource").ne_missing(True))
        return rows.select(*KEY, error=(q("eg") / q("gaag") - 1).abs()).unique(KEY, keep="first")

    @cached_property
    def _days(self) -> pl.DataFrame:
        """The labelled days of the DERs that report daily."""
        replay = self._replay(self.baseline)
        found = self._episodes(pl.concat([replay.earlier, replay.as_it_was]), {}, self.baseline)
        found = found.select(
            "der_id", first_day="since", last_day="last", label=pl.lit("unclear")
        ).filter(q("first_day") <= q("last_day"))
        faults = pl.concat([FAULT_SCHEMA.to_frame(), self.labels, found], how="diagonal")
        days = self.records.filter(POOL.str.ends_with("daily"), q("gaag").is_not_null())
        days = days.select("der_id", day=pl.date_ranges("day", q("day") + timedelta(NEAR_DAYS)))
        return labelled_days(days.explode("day").filter(q("day") <= self.last), faults)

    @cached_property
    def _rounds(self) -> list[pl.DataFrame]:
        rng = np.random.default_rng(0)
        at_once = max(1, ((self.last - self.first).days + 1) // DAYS_A_LOSS)
        kinds = [(1 - size, WITHIN_DAYS) for size in SIZES] * self.trials
        rounds = (
            draw_losses(self._days, rng, some, self.first)
            for some in batched(kinds, at_once, strict=False)
        )
        return [losses for losses in rounds if losses.height]

    def _replay(self, tuning: Tuning) -> _Replay:
        """The detector's settings do not change it, so it is kept for their other values."""
        key = tuning.neighbours, tuning.memory
        if key not in self._replays:
            pools: dict[str, Baselines] = {}
            earlier = self._judged(self.records.filter(q("day") < self.first), pools, tuning)
            later = self._judged(
                self.records.filter(q("day") >= self.first), deepcopy(pools), tuning
            )
            self._replays[key] = _Replay(tuning, earlier, pools, later)
        return self._replays[key]

    def _with_losses(self, replay: _Replay) -> list[pl.DataFrame]:
        rounds = []
        for losses in self._rounds:
            records = self.records.filter(q("day").is_between(self.first, losses["last_day"].max()))
            lessened = records_with_losses(records, losses)
            rounds.append(self._judged(lessened, deepcopy(replay.pools), replay.tuning))
        return rounds

    def _judged(
        self, records: pl.DataFrame, pools: dict[str, Baselines], tuning: Tuning
    ) -> pl.DataFrame:
        learns = to_be_learned(records)
        learned = with_learned(records.filter(learns), pools, tuning)
        rows = with_iso_periods(judge(pl.concat([learned, records.filter(~learns)]), self.network))
        return rows.with_columns(model=pl.lit(_MODEL)).select(*COLUMNS, "day")

    def _episodes(
        self, rows: pl.DataFrame, watches: dict[str, Watch], tuning: Tuning
    ) -> pl.DataFrame:
        """The episodes of outage or low output in `rows`, each with its `last` day."""
        closed = follow(rows, watches, {_MODEL: tuning})
        found = pl.concat([closed, still_open(watches, self.last, ())])
        found = found.filter(q("kind").is_in([Kind.OUTAGE.value, Kind.LOW_OUTPUT.value]))
        return found.with_columns(last=(q("until") - timedelta(1)).fill_null(self.last))

    def _explained(self, episodes: pl.DataFrame) -> pl.DataFrame:
        """Each pair of an episode and an annotation that overlap."""
        near = timedelta(NEAR_DAYS)
        pairs = episodes.join(self.labels, on="der_id")
        return pairs.filter(q("since") <= q("last_day") + near, q("last") >= q("first_day") - near)

    def _unexplained(self, episodes: pl.DataFrame, replay: _Replay) -> pl.DataFrame:
        """The episodes that no annotation explains. Only a small loss `is_false`, since a stop or
        a large loss is real whether or not anyone has annotated it."""
        key = ["der_id", "raised"]
        new = episodes.filter(q("raised") >= self.first).join(
            self._explained(episodes), key, "anti"
        )
        days = pl.concat([replay.earlier, replay.as_it_was]).select(*KEY, "gaag", "eg").drop_nulls()
        is_small = q("gaag").sum() > (1 - LARGE_LOSS) * q("eg").sum()
        sizes = (
            new.filter(kind=Kind.LOW_OUTPUT.value)
            .join(days, on="der_id")
            .filter(q("day").is_between("since", "raised"))
            .group_by(key)
            .agg(is_false=is_small)
        )
        new = new.join(sizes, key, "left")
        return new.select("der_id", q("is_false").fill_null(False), day="raised")

    def _annotated(self, episodes: pl.DataFrame) -> pl.DataFrame:
        key = ["der_id", "first_day"]
        found = self._explained(episodes).select(*key, found=True).unique()
        faults = self.labels.filter(q("first_day") >= self.first, label="fault")
        faults = faults.join(self.records, "der_id", "semi").join(found, key, "left")
        return faults.select("der_id", q("found").fill_null(False), day="first_day")
