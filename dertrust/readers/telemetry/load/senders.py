"""Keeps apart the senders that disagree about one DER's name.

A sender is a folder whose files may correct each other. Two senders that give different readings
under one name may be two sites that each have an INV1. Merged, the sound one's readings could
stand in for the dead one's. So on such days each is read on its own, and gives its own record.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from dertrust.core.records import SAME_FIGURE
from dertrust.fleet.source import Source
from dertrust.readers.telemetry import clock
from dertrust.readers.telemetry.load.channels import Channel, Rows

# Files that follow each other take turns once or twice in a day, and two loggers all day long.
_MOST_TURNS = 4

q = pl.col


class Part(NamedTuple):
    """One table. The column `part` of a row is its position in a list of these."""

    # The position of its file among those given.
    file: int
    name: str | None
    sender: str


class Split(NamedTuple):
    # The rows that give the days which are not disputed; empty if there are none.
    together: Rows
    # The rows of each sender that has a share in a disputed day.
    apart: list[Rows]
    # Whether a `der` and `day` is disputed.
    is_disputed: pl.Expr
    # Joined files that disagree, where nothing shows which of them belongs to the readings.
    unassigned: list[pl.DataFrame]


def split_by_sender(source: Source, main: Channel, site: Rows, parts: Sequence[Part]) -> Split:
    undisputed = Split(site, [], pl.lit(False), [])
    here = [parts[n] for n in pl.concat(frame["part"].unique() for frame in site.values()).unique()]
    if len({(part.sender, part.name) for part in here}) < 2:
        return undisputed
    files = pl.lit(pl.Series([part.file for part in parts])).gather(q("part"))
    rows = {c: _timed(frame, c, source).with_columns(file=files) for c, frame in site.items()}
    compared = [channel for channel in rows if channel.signals or channel is main]

    # The tables of one file are one sender, unless they disagree among themselves.
    in_file = {"name": pl.struct("file", "der").rank("dense"), "sender": q("part")}
    divided = {n for c in compared for n in _clashes(rows[c].with_columns(**in_file), c)["file"]}
    senders = [f"{p.sender}/{p.name}" if p.file in divided else p.sender for p in parts]
    sender = pl.lit(pl.Series(senders, dtype=pl.Categorical)).gather(q("part"))
    rows = {c: frame.with_columns(name="der", sender=sender) for c, frame in rows.items()}
    clashes = {channel: _clashes(rows[channel], channel) for channel in compared}
    if not any(frame.height for frame in clashes.values()):
        return undisputed

    is_disputed = _disputed(main, rows, clashes)
    together = {}
    if rows[main].select((~is_disputed).any()).item():
        # The undisputed days still need the days before them, from one of the senders.
        leads = q("sender") == q("sender").first().over("der", "day")
        together = rows | {c: rows[c].filter(~is_disputed | leads) for c in compared}
    apart, unassigned = _apart(main, rows, clashes, rows[main].filter(is_disputed)["sender"])
    return Split(together, apart, is_disputed, unassigned)


def _timed(rows: pl.DataFrame, channel: Channel, source: Source) -> pl.DataFrame:
    """Add `at`, the instant of each row, and `day`, the local day that it counts on."""
    at = clock.instant(q("wall"), q("offset"), channel.time, pl.lit(False)).fill_null(q("wall"))
    times = rows.select("offset", start=at - int(channel.time.marks == "end"))
    times = clock.with_local_day(times, source.time.zone)
    return rows.with_columns(at=times["start"], day=times["day"])


def _clashes(rows: pl.DataFrame, channel: Channel) -> pl.DataFrame:
    """The `der`, `day`, `sender` and `file` of the rows in which senders disagree on a `name`."""
    rows = rows.filter(q("sender").n_unique().over("name") > 1)
    days = _days_of_other_events(rows) if channel.events else _days_of_other_readings(rows, channel)
    rows = rows.join(days, on=["name", "day"], how="semi")
    return rows.select("der", "day", "sender", "file").unique()


def _days_of_other_readings(rows: pl.DataFrame, channel: Channel) -> pl.DataFrame:
    """Two senders have different readings at one time, or their rows alternate all day."""
    first, *others = channel.signals
    readings = (
        rows.group_by("name", "at", "sender")
        # A dead unit may write blanks.
        .agg(q(first).fill_null(0.0).max(), q("day", *others).max())
        .sort("name", "at", "sender")
    )
    turn = (q("name") == q("name").shift()) & (q("sender") != q("sender").shift())
    unlike = (~q(n).is_close(q(n).shift(), rel_tol=SAME_FIGURE) for n in channel.signals)
    differs = turn & (q("at") == q("at").shift()) & pl.any_horizontal(unlike)
    alternates = turn & (pl.len().over("name", "at") == 1)
    readings = readings.with_columns(differs=differs, alternates=alternates)
    days = readings.group_by("name", "day").agg(q("differs").any(), q("alternates").sum())
    return days.filter(q("differs") | (q("alternates") > _MOST_TURNS))


def _days_of_other_events(rows: pl.DataFrame) -> pl.DataFrame:
    """A sender lacks an event between its first and its last, or none has all those of a day."""
    event, lengths = ("name", "at", "category", "code"), ("end_wall", "seconds")
    # An event that was open in one drop comes again in the next, with its end.
    rows = rows.with_columns(q(lengths).fill_null(q(lengths).max().over(event)))
    rows = rows.unique([*event, *lengths, "sender"]).with_columns(
        most_of_day=pl.len().over("name", "day", "sender").max().over("name", "day")
    )
    events = rows.group_by(*event, *lengths).agg(q("day", "most_of_day").first(), told=pl.len())
    spans = rows.group_by("name", "sender").agg(first=q("at").min(), last=q("at").max())
    # Going through time, count the senders whose log has begun and not yet ended.
    steps = [
        spans.select("name", at="first", change=1),
        events.with_columns(change=0, of_day=pl.len().over("name", "day")),
        spans.select("name", at="last", change=-1),
    ]
    counted = pl.concat(steps, how="diagonal").sort("name", "at", maintain_order=True)
    return counted.filter((q("told") < q("change").cum_sum()) | (q("most_of_day") < q("of_day")))


def _disputed(main: Channel, rows: Rows, clashes: Rows) -> pl.Expr:
    der, day = q("der").cast(pl.String), q("day")
    found = pl.concat(clashes.values()).with_columns(der)
    is_own = der.is_in(rows[main]["der"].unique().to_list())
    days = found.filter(is_own).select(pl.struct("der", "day")).to_series().unique()
    # Weather holds for every DER.
    disputed = pl.struct(der, day).is_in(days.implode())
    disputed |= day.is_in(found.filter(~is_own)["day"].unique().implode())
    # An event lasts beyond the day of its row, so a sender's log bears on all its DER's days.
    owners = rows[main]["sender"].unique().implode()
    if any(c.events and frame["sender"].is_in(owners).any() for c, frame in rows.items()):
        disputed |= der.is_in(found["der"].unique().implode())
    return disputed


def _apart(
    main: Channel, rows: Rows, clashes: Rows, senders: pl.Series
) -> tuple[list[Rows], list[pl.DataFrame]]:
    """Each of `senders` with the joined files that belong to it, and those left unassigned."""
    owners = rows[main]["sender"].unique().to_list()
    apart: dict[str, Rows] = {sender: {} for sender in senders.unique(maintain_order=True)}
    unassigned = []
    for channel, frame in rows.items():
        groups = frame.partition_by("sender", as_dict=True)
        by_sender = {str(sender): group for (sender,), group in groups.items()}
        clashing = set(clashes[channel]["sender"]) if channel in clashes else set()
        unclear: set[str] = set()
        for owner, own in _belonging(list(by_sender), owners):
            rivals = clashing.intersection(own)
            left_out = rivals - {owner} if len(rivals) > 1 and owner in apart else set()
            unclear |= set() if owner in rivals else left_out
            if owner in apart and (kept := [by_sender[n] for n in own if n not in left_out]):
                # Of rows that conflict the first is kept, so the files stay in their order.
                apart[owner][channel] = pl.concat(kept).sort("part", maintain_order=True)
        unassigned += [by_sender[sender] for sender in sorted(unclear)]
    return list(apart.values()), unassigned


def _belonging(senders: list[str], owners: list[str]) -> Iterator[tuple[str, list[str]]]:
    """For each sender of readings: itself, and those with no readings that lie nearest to it."""

    def folders_upwards(sender: str) -> list[str]:
        names = sender.split("/")
        return ["/".join(names[:depth]) for depth in range(len(names), -1, -1)]

    below, belonging = defaultdict(list), defaultdict(list)
    for owner in owners:
        for folder in folders_upwards(owner):
            below[folder].append(owner)
    has_readings = set(owners)
    for sender in senders:
        nearest = next(below[folder] for folder in folders_upwards(sender) if folder in below)
        for owner in [sender] if sender in has_readings else nearest:
            belonging[owner].append(sender)
    yield from belonging.items()
