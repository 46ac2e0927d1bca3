"""Follows one DER from record to record, and opens and closes its episodes.

A small loss is found by a CUSUM (Page, 1954): each day adds its evidence for or against a loss,
and the sum starts again whenever it falls to 0. The same is done for a repair. Only the past is
used, so night by night and all at once give the same episodes.
"""

import math
from dataclasses import dataclass, field, replace
from statistics import median, median_high, median_low
from typing import Any, NamedTuple, Self

from dertrust.incidents.days import Observed
from dertrust.incidents.schema import Kind
from dertrust.trust.standing import LEAST_PAUSES, LONGEST_PAUSE, OVERDUE

# As shares of normal output: the size of loss against which a repair is judged, and the further
# drop during a loss that starts an episode of its own.
SMALL_LOSS, SHARP_DROP = 0.1, 0.2
# A day gives at most 1 of evidence, for being this many times likelier with the loss than without.
SURE_DAY = math.log(12)
# The evidence of a repair that closes a loss. A loss over LARGE_LOSS can close on one sound day.
# The evidence that raises a loss is `Tuning.raising`.
CLOSING = 3.0
LARGE_LOSS = 0.3
# A day on which stops took this share is an outage at once.
LONG_STOP = 0.2
# The least relative error of a day, and that of a DER whose scatter is not yet known.
LEAST_ERROR, FIRST_ERROR = 0.015, 0.05
# One odd day raises the scatter no more than one that is off by this many usual errors.
MOST_ERRORS = 2.25
# The days over which a DER's scatter, and its usual share of a stated expectation, are followed.
SCATTER_DAYS, NORMAL_DAYS = 60, 90
# A unit that makes less than this of a stated expectation is not normal, however long it has.
LEAST_NORMAL = 0.85
BAD_DATA_DAYS = 2
_REMEMBERED, _STEPS_KEPT = 42, 29


class Sample(NamedTuple):
    day: int
    # Output as a share of the DER's normal. Null on a day that showed nothing.
    share: float | None
    kwh: float
    stopped: float
    stopped_at: float | None


@dataclass
class Episode:
    kind: str
    since: int
    raised: int
    until: int | None = None
    lost_kwh: float | None = None
    # The latest days that showed it.
    samples: list[Sample] = field(default_factory=list)
    # The kWh lost on each of its latest days.
    daily: list[float] = field(default_factory=list)
    # The hour of its first day at which it stopped, if it had been running.
    began_at: float | None = None
    # Whether it had lost much when it was raised.
    is_large: bool = False
    # What is wrong with the data, or else what is stated of a loss that no figures show.
    fault: str | None = None
    silent_since: int | None = None
    # The evidence of a repair, and its first day.
    mending: float = 0.0
    mended_on: int | None = None

    @property
    def level(self) -> float:
        shares = [each.share for each in self.samples[-7:] if each.share is not None]
        return median_low(shares) if shares else 0.0

    @property
    def stopped(self) -> float:
        return median_high(each.stopped for each in self.samples[-7:])

    def lose(self, kwh: float, days: int = 1) -> None:
        self.lost_kwh = (self.lost_kwh or 0.0) + kwh
        self.daily = [*self.daily[-13:], kwh / days]


@dataclass
class Watch:
    """All that is known of one DER. It is of a bounded size, and can be saved as JSON."""

    der_type: str | None = None
    site: str | None = None
    last: int | None = None
    # The days from each of its latest records to the next.
    steps: list[int] = field(default_factory=list)
    # A log that has only a moment may be stamped just before midnight, and the next just after.
    is_stamped: bool = False
    previous: Sample | None = None
    # Its usual share of a stated expectation, the days behind that, and its relative variance.
    normal: float = 1.0
    days_known: int = 0
    scatter: float = FIRST_ERROR**2
    # The errors of the days that may yet turn out to be the start of a loss.
    unlearned: list[float] = field(default_factory=list)
    # The days since the evidence of a new loss was last 0, and that evidence.
    run: list[Sample] = field(default_factory=list)
    evidence: float = 0.0
    # The open losses. Each after the first is a further drop within the one before.
    losses: list[Episode] = field(default_factory=list)
    # A loss that so far is only stated.
    stated: Episode | None = None
    bad_data: Episode | None = None
    bad_days: list[int] = field(default_factory=list)

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        def episode(each: dict[str, Any]) -> Episode:
            return replace(Episode(**each), samples=[Sample(*one) for one in each["samples"]])

        parts: dict[str, Any] = {
            "run": [Sample(*each) for each in saved["run"]],
            "previous": saved["previous"] and Sample(*saved["previous"]),
            "losses": [episode(each) for each in saved["losses"]],
            **{name: saved.get(name) and episode(saved[name]) for name in ("stated", "bad_data")},
        }
        return cls(**saved | parts)

    @property
    def _open_losses(self) -> list[Episode]:
        return [self.stated] if self.stated else self.losses

    def open_episodes(self, as_of: int) -> list[Episode]:
        """A DER with an open loss has its problem already, so its silence is only noted there."""
        silence = self._silence(as_of + 1)
        since = silence.since if silence else None
        losses = [replace(each, silent_since=since) for each in self._open_losses]
        return [*losses, *filter(None, (self.bad_data, None if losses else silence))]

    def observe(self, seen: Observed) -> list[Episode]:
        """Gives the episodes that this record closes."""
        # A month's report says nothing new after that month's days.
        if self.last is not None and seen.first <= self.last:
            return []
        closed = []
        if not self._open_losses and (silence := self._silence(seen.first, seen.last - seen.first)):
            closed.append(_ended(silence, seen.first))
        missed = 0 if self.last is None else seen.first - self.last - 1
        self.steps = [
            *self.steps[-_STEPS_KEPT:],
            seen.last - (seen.first - 1 if self.last is None else self.last),
        ]
        self.last, self.der_type = seen.last, seen.der_type or self.der_type
        self.site, self.is_stamped = seen.site or self.site, seen.is_stamped
        closed += [*self._follow_data(seen), *self._follow_output(seen, missed)]
        return [*closed, *self._follow_statement(seen)]

    def _follow_statement(self, seen: Observed) -> list[Episode]:
        if self.losses:
            # The figures now show the loss too, and it is still one problem.
            if self.stated and self.stated.since <= self.losses[0].since:
                first = self.losses[0]
                # It keeps all that its id is made of.
                first.since, first.raised = self.stated.since, self.stated.raised
                first.is_large, first.began_at = self.stated.is_large, self.stated.began_at
            self.stated = None
        elif seen.stated_kind:
            self.stated = self.stated or Episode(seen.stated_kind, seen.first, seen.last)
            self.stated.fault = seen.statement
        elif self.stated and seen.made != 0:
            episode, self.stated = self.stated, None
            return [_ended(episode, seen.first)]
        return []

    def _silence(self, until: int, under_way: int = 0) -> Episode | None:
        """The silence from the last record up to the day `until`, if a report was overdue by then.

        A record that begins on `until` cannot arrive before its end, `under_way` days later.
        """
        if self.last is None:
            return None
        pause = min(LONGEST_PAUSE, *sorted(self.steps)[-LEAST_PAUSES:])
        allowed = max(1, pause, math.floor(OVERDUE * median(self.steps))) + self.is_stamped
        if until + under_way - self.last - 1 < allowed:
            return None
        return Episode(Kind.SILENT, self.last + 1, self.last + allowed)

    def _follow_data(self, seen: Observed) -> list[Episode]:
        # A unit that is down often takes its sensors with it, and that is no second problem.
        if seen.fails and (seen.stopped or 0.0) >= LONG_STOP:
            return []
        if seen.fault is None:
            episode, self.bad_data, self.bad_days = self.bad_data, None, []
            return [_ended(episode, seen.first)] if episode else []
        self.bad_days = [*self.bad_days, seen.first][:BAD_DATA_DAYS]
        is_plain = len(self.bad_days) == BAD_DATA_DAYS or (seen.fails and not seen.stopped)
        if self.bad_data is None and is_plain:
            self.bad_data = Episode(Kind.BAD_DATA, self.bad_days[0], seen.last)
        if self.bad_data:
            self.bad_data.fault = seen.fault
        return []

    def _follow_output(self, seen: Observed, missed: int) -> list[Episode]:
        if seen.accepted:
            return self._accept(seen)
        normal = self.normal if seen.error is None else 1.0
        kwh = (seen.expected or 0.0) * normal
        share = (seen.made or 0.0) / kwh if kwh > 0 else None
        sample = Sample(
            seen.first, share, kwh or seen.made or 0.0, seen.stopped or 0.0, seen.stopped_at
        )
        if share is None and seen.by_history and not self.losses:
            self.run = [*self.run[1 - _REMEMBERED :], sample]
        if share is None and seen.stopped is None:
            return []
        error = self._error(seen)
        closed = []
        while self.losses and self._is_mended(sample, error, seen):
            episode = self.losses.pop()
            closed.append(_ended(episode, episode.mended_on or seen.first))
        if self.losses and missed:
            # A DER that was down on both sides of a gap did not run in it.
            for episode in (each for each in self.losses if each.daily):
                episode.lose(missed * sum(episode.daily) / len(episode.daily), missed)
        self._book(sample, seen)
        self._look_for_loss(sample, error, seen)
        self.previous = None if closed else sample
        if not self.losses and share is not None and not seen.by_history:
            self._learn(share, seen)
        return closed

    def _error(self, seen: Observed) -> float:
        if seen.by_history:
            return FIRST_ERROR
        # The range of an expectation also allows for errors that last, and those hide no change.
        return max(LEAST_ERROR, 0.8 * (seen.error or 0.0), math.sqrt(self.scatter))

    def _level_above(self, depth: int) -> float:
        """The share that the DER makes with only the first `depth` of its losses."""
        return self.losses[depth - 1].level if depth else 1.0

    def _is_mended(self, sample: Sample, error: float, seen: Observed) -> bool:
        episode = self.losses[-1]
        if episode.kind == Kind.OUTAGE:
            episode.mended_on = seen.first
            return sample.stopped < min(episode.stopped / 2, LONG_STOP)
        if sample.share is None:
            return False
        whole = self._level_above(len(self.losses) - 1)
        depth = max(whole - episode.level, SMALL_LOSS / 2)
        back = sample.share - (whole - min(depth / 2, SMALL_LOSS / 2 + depth / 8))
        if episode.mending == 0:
            episode.mended_on = seen.first
        episode.mending = max(0.0, episode.mending + _evidence(back, depth, error, seen))
        return episode.mending >= CLOSING or (back > 0 and depth > max(LARGE_LOSS, 6 * error))

    def _book(self, sample: Sample, seen: Observed) -> None:
        """Each loss has the part of the shortfall that lies between its level and the next."""
        days = seen.last - seen.first + 1
        for depth, episode in enumerate(self.losses):
            is_last = episode is self.losses[-1]
            if sample.share is not None:
                left = sample.share if is_last else episode.level
                episode.lose(sample.kwh * (self._level_above(depth) - left), days)
            elif is_last and seen.stopped_kwh is not None:
                episode.lose(seen.stopped_kwh, days)
            shows = sample.share is not None or episode.kind == Kind.OUTAGE
            if is_last and shows and not episode.mending:
                episode.samples = [*episode.samples[1 - _REMEMBERED :], sample]

    def _look_for_loss(self, sample: Sample, error: float, seen: Observed) -> None:
        whole = self._level_above(len(self.losses))
        was_stopped = self.losses[-1].stopped if self.losses else 0.0
        # The first whole day of a stop that began in the afternoon is no further drop.
        is_down = any(
            each.kind == Kind.OUTAGE and (was_stopped > LARGE_LOSS or len(each.samples) < 3)
            for each in self.losses[-1:]
        )
        if seen.fails and sample.stopped - was_stopped >= LONG_STOP and not is_down:
            # A stop late in the day before took too little of that day to be raised then.
            before = self.previous
            began = before and before.day == seen.first - 1 and before.stopped > was_stopped + 0.01
            run = [before, sample] if before and began and seen.stopped_at is None else [sample]
            self._raise(Kind.OUTAGE, run, whole, seen)
        elif sample.share is not None and not is_down:
            # Against a fixed power curve, the air's density alone takes a tenth in summer.
            is_coarse = self.losses or (seen.der_type == "wind" and seen.error is None)
            loss = SHARP_DROP * whole if is_coarse else seen.sought_loss
            short = whole - sample.share
            evidence = _evidence(short - loss / 2, loss, error, seen)
            if seen.fails and short >= max(LARGE_LOSS * whole, 4 * error):
                evidence = seen.raising if seen.by_history else max(evidence, seen.raising / 2)
            self.evidence = max(0.0, self.evidence + evidence)
            self.run = [*self.run[1 - _REMEMBERED :], sample] if self.evidence else []
            if self.evidence >= seen.raising - 1e-9:
                run = _from_its_start(self.run, whole)
                lost = sum(each.kwh * (whole - (each.share or 0.0)) for each in run)
                by_stops = sum(each.kwh * (each.stopped - was_stopped) for each in run) > lost / 2
                self._raise(Kind.OUTAGE if by_stops else Kind.LOW_OUTPUT, run, whole, seen)

    def _raise(self, kind: Kind, run: list[Sample], whole: float, seen: Observed) -> None:
        episode = Episode(kind, run[0].day, seen.last, samples=run, began_at=run[0].stopped_at)
        episode.is_large = episode.level < 1 - LARGE_LOSS
        days = seen.last - seen.first + 1
        for each in run:
            if each.share is not None:
                episode.lose(each.kwh * (whole - each.share), days)
        if episode.lost_kwh is None and seen.stopped_kwh is not None:
            episode.lose(seen.stopped_kwh, days)
        if self.losses:
            # Those days were booked to the loss before, which had not yet been told from this one.
            earlier = self.losses[-1]
            earlier.samples = [
                e for e in earlier.samples if e.day < episode.since
            ] or earlier.samples[:1]
            if earlier.lost_kwh and episode.lost_kwh:
                earlier.lost_kwh -= episode.lost_kwh
                earlier.daily = earlier.daily[: -len(run)]
        self.losses.append(episode)
        self.unlearned = []
        self.run, self.evidence = [], 0.0

    def _learn(self, share: float, seen: Observed) -> None:
        self.days_known += 1
        self.unlearned = [*self.unlearned[1 - _REMEMBERED :], share - 1]
        if not self.evidence:
            for error in self.unlearned:
                most = max(MOST_ERRORS * math.sqrt(self.scatter), 0.03)
                error = max(-most, min(most, error))
                days = min(self.days_known + 3, SCATTER_DAYS)
                self.scatter += (error**2 - self.scatter) / days
            self.unlearned = []
        if seen.error is None and (not self.evidence or self.days_known < 7):
            moved = self.normal * (1 + (min(share, 1.3) - 1) / min(self.days_known, NORMAL_DAYS))
            self.normal = max(moved, LEAST_NORMAL)

    def _accept(self, seen: Observed) -> list[Episode]:
        """An operator has said that this level is the new normal."""
        closed = [_ended(each, max(seen.first, each.since)) for each in self.losses]
        self.losses, self.run, self.evidence = [], [], 0.0
        if seen.expected and seen.made and seen.error is None:
            self.normal = seen.made / seen.expected
        return closed


def _evidence(beyond: float, loss: float, error: float, seen: Observed) -> float:
    """The logarithm of a likelihood ratio, bounded so that no odd day decides alone."""
    most = min(seen.last - seen.first + 1, seen.raising)
    return max(-most, min(most, beyond * loss / error**2 / SURE_DAY))


def _from_its_start(run: list[Sample], whole: float) -> list[Sample]:
    """The end of the run that is likeliest to be all at one lower level."""
    last = run[-1].share or 0.0
    if last and any(each.share is None for each in run):
        # Its own history shows a loss only weeks after its last bright day, with which it began.
        return [e._replace(share=last, kwh=e.kwh / last) if e.share is None else e for e in run]
    run = [each for each in run if each.share is not None]
    shortfalls = [whole - (each.share or 0.0) for each in run]
    start = max(range(len(run)), key=lambda n: sum(shortfalls[n:]) / math.sqrt(len(run) - n))
    return run[start:]


def _ended(episode: Episode, until: int) -> Episode:
    episode.until = until
    return episode
