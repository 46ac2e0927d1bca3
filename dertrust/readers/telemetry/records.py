"""The files of one source become a record for each DER and local day."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

import polars as pl

from dertrust.core.hourly import HOURLY
from dertrust.core.periods import DAY, MOMENT
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.files.finding import InputFile, Refusal
from dertrust.fleet.signals import WEATHER_SIGNALS
from dertrust.fleet.source import EVERY_DER, Source
from dertrust.fleet.states import OUTAGES
from dertrust.parsing.dates import DateOrder
from dertrust.readers.telemetry.accounting.days import site_days
from dertrust.readers.telemetry.accounting.remarks import with_remarks
from dertrust.readers.telemetry.clock import next_in_der
from dertrust.readers.telemetry.frames import DER_DAY, UnusableSignalError
from dertrust.readers.telemetry.load.channels import Channel, Rows, channels_of
from dertrust.readers.telemetry.load.cohorts import cohorts, has_small_cohorts
from dertrust.readers.telemetry.load.event_log import as_log
from dertrust.readers.telemetry.load.parts import FileRows, read_files
from dertrust.readers.telemetry.load.senders import Part, split_by_sender
from dertrust.readers.telemetry.shares import Share, ShareRecords, SourceRecords, joined_shares
from dertrust.threads import side_by_side

_EG_SOURCES = {"column": "stated", "curve": "sensor", "rating": "sensor", "peers": "neighbours"}

q = pl.col


def daily_records(
    source: Source,
    files: Sequence[InputFile],
    paths: Sequence[str] | None = None,
    orders: Mapping[str, DateOrder] | None = None,
) -> SourceRecords:
    """A record for each DER and day, or one from each sender where senders disagree.

    How a sender's rows are split over `files` makes no difference. Of two that conflict, that of
    the earlier file is kept. For files that are copies, `paths` says where the originals lay.
    `orders` has the order of day and month of files that were read earlier, by those paths.
    """
    return joined_shares([share_records(source, files, paths, orders, Share())])


def share_records(
    source: Source,
    files: Sequence[InputFile],
    paths: Sequence[str] | None,
    orders: Mapping[str, DateOrder] | None,
    share: Share,
) -> ShareRecords:
    """Every share reads all the files, and they take the sites' cohorts in turn."""
    channels = channels_of(source)
    paths = paths or [file.source for file in files]
    read = read_files(source, channels, files, paths, orders or {})
    reader = _SiteReader(source, channels, read, paths)
    records = [
        reader.records(site, rows, Share((share.number + number) % share.of, share.of))
        for number, (site, rows) in enumerate(reader.sites())
    ]
    found = pl.concat([RECORD_SCHEMA.to_frame(), *records], how="diagonal")
    found = found.with_columns(
        hourly="hourly" if "hourly" in found.columns else pl.lit(None, HOURLY),
        latitude=pl.lit(source.latitude if source.needs_baseline else None, pl.Float64),
    )
    return ShareRecords(
        found,
        paths=[file.path for file in read],
        unread=[file.refusals for file in read],
        left_out=reader.refused,
        used=sorted(reader.used),
        unjoined=sorted(reader.unjoined),
    )


class _SiteReader:
    """Gives each site's records. A DER that gets none is named in `refused`, by file."""

    def __init__(
        self, source: Source, channels: list[Channel], read: list[FileRows], paths: Sequence[str]
    ) -> None:
        self._source, self._channels, self._main, self._files = source, channels, channels[0], read
        self._parts = [
            Part(position, name, source.sender_of(paths[position]))
            for position, file in enumerate(read)
            for name in file.parts
        ]
        self._parts_of_output_files = [
            n for n, part in enumerate(self._parts) if self._main in read[part.file].channels
        ]
        # The positions of the files that have gone into a record, and of those with none to join.
        self.used: set[int] = set()
        self.unjoined: set[int] = set()
        self.refused: list[list[Refusal]] = [[] for _ in read]

    def sites(self) -> Iterator[tuple[str | None, Rows]]:
        """Each site's rows, together with those that name no site."""
        by_site = {channel: self._take_rows(channel) for channel in self._channels}
        sites: list[str | None] = [*sorted(set(filter(None, chain(*by_site.values()))))]
        for site in sites or [None]:
            found = {
                channel: [groups[key] for key in dict.fromkeys([site, None]) if key in groups]
                for channel, groups in by_site.items()
            }
            yield site, {c: _stacked(each) for c, each in found.items() if each}

    def _take_rows(self, channel: Channel) -> dict[str | None, pl.DataFrame]:
        """The channel's rows by site. They are taken from the files, so as not to be held twice."""
        by_site = defaultdict(list)
        for number, part in enumerate(self._parts):
            rows = self._files[part.file].parts[part.name].pop(channel, None)
            if rows is None:
                continue
            rows = rows.with_columns(part=pl.lit(number, pl.UInt32))
            sites = rows["site"].unique()
            # Partitioning would copy the rows of a table that is all of one site.
            for each in [rows] if len(sites) == 1 else rows.partition_by("site"):
                by_site[each["site"][0]].append(each.drop("site"))
        return {site: _stacked(tables) for site, tables in by_site.items()}

    def records(self, site: str | None, rows: Rows, share: Share) -> pl.DataFrame:
        dealt = cohorts(self._source, self._main, self._on_one_clock(rows))
        each = side_by_side if has_small_cohorts(rows) else map
        own = islice(dealt, share.number, None, share.of)
        days = list(chain.from_iterable(each(self._cohort_days, own)))
        if not days:
            return RECORD_SCHEMA.to_frame()
        return pl.concat(days).with_columns(site=pl.lit(site, pl.String)).drop(DER_DAY)

    def _cohort_days(self, rows: Rows) -> list[pl.DataFrame]:
        self._refuse_ders_with_no_output(rows)
        if self._main not in rows:
            self._note_unjoined(rows)
            return []
        split = split_by_sender(self._source, self._main, rows, self._parts)
        for frame in split.unassigned:
            self._refuse(
                frame,
                "another folder has other readings for the same times, and neither lies with the "
                "output that it belongs to; move it there, or give the source its `site`",
            )
        days = [each.filter(~split.is_disputed) for each in self._days([split.together])]
        if apart := [each.filter(split.is_disputed) for each in self._days(split.apart)]:
            # Senders that disagree on one day may still agree on another.
            agree = pl.struct(*QUANTITY_NAMES).n_unique().over(DER_DAY) == 1
            days.append(pl.concat(apart).filter(~agree | pl.struct(DER_DAY).is_first_distinct()))
        return days

    def _days(self, groups: list[Rows]) -> Iterator[pl.DataFrame]:
        """The records of each group of rows, still with `der` and `day`."""
        for group in groups:
            rows = _with_weather_for_all(group)
            while self._main in rows:
                try:
                    days = site_days(self._source, rows)
                    break
                except UnusableSignalError as error:
                    channel = next(each for each in rows if error.signal in each.signals)
                    rows = self._without(rows, channel, q("der").is_in(error.ders), str(error))
            else:
                self._note_unjoined(rows)
                continue
            days = with_remarks(days, self._source).cast({"der": pl.String})
            is_lost = ~q("der").is_in(days["der"].unique().to_list())
            rows = self._without(rows, self._main, is_lost, "too few readings to give a day")
            if days.height:
                self.used |= {part.file for f in rows.values() for part in self._parts_of(f)}
                yield self._as_records(days, rows[self._main])

    def _on_one_clock(self, rows: Rows) -> Rows:
        """Times with an offset cannot be set against times without one, if no zone is given."""
        if not self._source.time.zone and any(frame["offset"].count() for frame in rows.values()):
            cause = "some times carry an offset and these do not; set time.zone"
            for channel in list(rows):
                rows = self._without(rows, channel, q("offset").is_null(), cause)
        return rows

    def _refuse_ders_with_no_output(self, rows: Rows) -> None:
        """Those with other signals in the output's own files, or with an outage in the log."""
        output = rows.get(self._main)
        known = [EVERY_DER, *([] if output is None else output["der"].unique())]
        for channel, frame in _with_weather_for_all(rows).items():
            if channel is self._main:
                continue
            others = frame.filter(~q("der").is_in(known))
            if not (channel.events and channel.is_joined):
                lone = others.filter(q("part").is_in(self._parts_of_output_files))
                self._refuse(lone, f"it has no rows of {self._source.output_signal}")
            elif output is not None and others.height:
                named = others.cast({"der": pl.Enum(sorted(others["der"].unique()))})
                log = as_log(named, channel.events, channel.time, self._source.time.zone)
                end = pl.coalesce("end", next_in_der(q("start")))
                first, last = output["wall"].min(), output["wall"].max()
                is_meanwhile = (q("start") <= last) & (end >= first).fill_null(True)
                down = log.filter(q("state").is_in(list(OUTAGES)) & is_meanwhile)["der"]
                self._refuse(
                    others.filter(q("der").is_in(down.to_list())),
                    "it has an outage here, but no readings; if they are under another name, give "
                    "it `aliases`, and if it is not of this source, set events.where",
                )

    def _without(self, rows: Rows, channel: Channel, is_refused: pl.Expr, cause: str) -> Rows:
        refused = rows[channel].filter(is_refused)
        if refused.is_empty():
            return rows
        self._refuse(refused, cause)
        rows = rows | {channel: rows[channel].filter(~is_refused)}
        return {each: frame for each, frame in rows.items() if frame.height}

    def _refuse(self, rows: pl.DataFrame, cause: str) -> None:
        """One refusal for each table that the rows come from, which names their DERs."""
        tables = rows.group_by("part").agg(q("der").unique().sort(), q("row").min()).sort("part")
        for number, ders, row in tables.iter_rows():
            part, names = self._parts[number], ", ".join(f"'{der}'" for der in ders if der)
            path, why = self._files[part.file].path, f"{names}: {cause}" if names else cause
            self.refused[part.file].append(Refusal(path, why, row, part.name))

    def _note_unjoined(self, rows: Rows) -> None:
        files = {part.file for frame in rows.values() for part in self._parts_of(frame)}
        self.unjoined |= {n for n in files if self._main not in self._files[n].channels}

    def _parts_of(self, rows: pl.DataFrame) -> list[Part]:
        return [self._parts[number] for number in rows["part"].unique()]

    def _as_records(self, days: pl.DataFrame, output: pl.DataFrame) -> pl.DataFrame:
        """A record's `source` and `part` are those of the day's first row."""
        first = (
            output.group_by("der", day=q("wall") // DAY)
            .agg(number=q("part").get(q("wall").arg_min()))
            .cast({"der": pl.String})
        )
        days = days.join_asof(
            first.sort(DER_DAY), on="day", by="der", strategy="nearest", check_sortedness=False
        )
        parts = {number: self._parts[number] for number in days["number"].unique()}
        paths = {number: self._files[part.file].path for number, part in parts.items()}
        names = {number: part.name for number, part in parts.items()}
        eg_source = _EG_SOURCES.get(self._source.expectation or "")
        days = days.with_columns(
            # Rounding keeps the order in which floats were added out of the figures.
            q(*QUANTITY_NAMES, "gap_hours", "gap_kwh").round(6),
            der_id="der",
            der_type=pl.lit(self._source.der_type),
            period_start=pl.from_epoch(q("day"), "d").cast(MOMENT),
            period_end=pl.from_epoch(q("day") + 1, "d").cast(MOMENT),
            reader=pl.lit("telemetry"),
            eg_source=pl.when(q("eg").is_not_null()).then(pl.lit(eg_source, pl.String)),
            source=q("number").replace_strict(paths, return_dtype=pl.String),
            part=q("number").replace_strict(names, return_dtype=pl.String),
        )
        return as_records(days).select(*RECORD_SCHEMA, *DER_DAY, q("^hourly$"))


def _stacked(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables, how="vertical_relaxed")


def _with_weather_for_all(rows: Rows) -> Rows:
    """Joined weather under one name that is no DER's is a weather station's, and holds for all."""
    rows = dict(rows)
    for channel, frame in rows.items():
        is_weather = bool(channel.signals) and set(channel.signals) <= set(WEATHER_SIGNALS)
        if is_weather and channel.is_joined and not channel.entry.der_id:
            name, *more = frame["der"].unique()
            others = (other["der"] for other in rows.values() if other is not frame)
            if not (more or any((ders == name).any() for ders in others)):
                rows[channel] = frame.with_columns(der=pl.lit(EVERY_DER, pl.Categorical))
    return rows
