"""Drafts the fleet file for a set of files. Each is read, joined to readings, or left out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.files.finding import InputFile, Refusal
from dertrust.fleet.signals import OUTPUT_SIGNALS
from dertrust.readers.drafting.columns import OUTPUT_UNITS
from dertrust.readers.drafting.draft import Draft, Given, Kind
from dertrust.readers.drafting.expectation import draft_curve, draft_weather, is_curve
from dertrust.readers.drafting.layout import draft_layout
from dertrust.readers.drafting.names import draft_name, file_patterns
from dertrust.readers.drafting.samples import Survey
from dertrust.readers.drafting.vocabulary import plain_words, says
from dertrust.readers.telemetry.load.parts import SHEET

_PAPERWORK = re.compile(r"(?i)(licen[cs]e|readme|copying|notice|credits?)\b|fleet.*\.ya?ml$")
_OF_EQUIPMENT = r"latitude|\blat\b|manufacturer|hersteller|hub height|rotor diam|azimuth|\btilt"
_OF_A_REPORT = r"energ|yield|generat|produc|outage|status|state\b|avail|hours"
_WHY_LEFT_OUT = {
    Kind.WEATHER: "weather, with no sensor that fits these readings and names its unit",
    Kind.EVENTS: "an event log; to use it, add it under `events` and say what its codes mean",
    Kind.OTHER: "none of its columns is generation",
}
# A plant's meter shows this much less, or more, than its units together.
_TOTAL_AGREEMENT = 0.05


@dataclass
class FleetDraft:
    sources: list[Draft]
    # The weather files and event logs that some source reads.
    joined: list[Draft] = field(default_factory=list)
    # Patterns of the files under `ignore`, with the reason.
    ignored: dict[str, str] = field(default_factory=dict)
    # The files that need no entry.
    reports: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)


def draft_fleet(files: Sequence[InputFile], given: Given) -> FleetDraft:
    survey = Survey(files)
    drafts = [draft for each in survey.layouts for draft in draft_layout(survey, [each], given)]
    drafts = _merged(drafts, survey, given)
    for draft in drafts:
        others = set(survey.paths) - set(draft.files)
        patterns = file_patterns(draft.files, others)
        draft.entry["files"] = patterns[0] if len(patterns) == 1 else patterns
        if draft.kind in (Kind.READINGS, Kind.EVENTS):
            draft_name(draft)
    readings = [draft for draft in drafts if draft.kind is Kind.READINGS]
    why = {draft: reason for draft in readings if (reason := _why_it_is_no_der(draft, readings))}
    fleet = FleetDraft([draft for draft in readings if draft not in why], refusals=survey.refusals)
    for draft in (draft for draft in drafts if draft not in readings):
        if _join(fleet.sources, draft):
            fleet.joined.append(draft)
        elif draft.kind is Kind.EVENTS and ("category" in draft.entry["events"] or not readings):
            fleet.sources.append(draft)
        elif reason := _WHY_LEFT_OUT.get(draft.kind) or _why_it_is_no_report(draft):
            why[draft] = reason
    for source in fleet.sources:
        _keep_to_own_sheets(source, drafts)
    _name_sources(fleet.sources)
    _account_for_the_rest(fleet, survey, why)
    return fleet


def _merged(drafts: list[Draft], survey: Survey, given: Given) -> list[Draft]:
    """One entry serves the layouts that differ only in columns that it does not need."""

    def essence(draft: Draft) -> str:
        keys = (
            "time",
            "der_id",
            "site",
            "where",
            "der_type",
            *OUTPUT_SIGNALS[: 2 if "power" in draft.entry else 3],
        )
        found = {key: draft.entry.get(key) for key in keys} | {
            "time": draft.entry.get("time", {}).get("column")
        }
        found["undecided"] = [each for each in draft.undecided if each.startswith("der_type")]
        return repr(found if draft.output and draft.kind is Kind.READINGS else id(draft))

    groups = defaultdict(list)
    for draft in drafts:
        groups[essence(draft)].append(draft)
    merged = []
    for key, group in groups.items():
        if len(group) > 1:
            whole = draft_layout(survey, [draft.layouts[0] for draft in group], given)
            group = [each for each in whole if essence(each) == key] or group
        merged += group
    return merged


def _why_it_is_no_der(draft: Draft, readings: list[Draft]) -> str | None:
    def is_load(each: Draft) -> bool:
        if not each.output or each.largest.is_daily or each.largest.daily(False).height < 3:
            return False
        is_untyped = any(question.startswith("der_type") for question in each.undecided)
        return is_untyped and each.largest.is_live and each.largest.meaning.rank < 2

    if is_load(draft) and not all(map(is_load, readings)):
        return "a load, by the look of it: it is not named as generation, and never comes to rest"
    if any(_is_total(draft, other) for other in readings):
        return "the total of units that have their own readings"
    return None


def _is_total(draft: Draft, parts: Draft) -> bool:
    """Whether one series is the sum of the several in another layout, on most occasions."""
    has_several = parts.output and not isinstance(parts.entry.get("der_id"), str)
    if draft is parts or len(draft.output) != 1 or not has_several:
        return False
    if draft.largest.readings["name"].n_unique() > 1 or not isinstance(
        draft.entry.get("der_id"), str
    ):
        return False
    is_daily = draft.largest.is_daily or parts.largest.is_daily
    period = pl.col("wall") // DAY if is_daily else pl.col("at") // (3 * HOUR)

    def energy(of: Draft) -> pl.DataFrame:
        frames = []
        for number, column in enumerate(of.output.values()):
            kwh = pl.col("amount") * OUTPUT_UNITS.get(column.unit or "", 1.0)
            kwh *= pl.col("seconds") / HOUR if "power" in of.entry else 1
            amounts = column.timed(of.entry["time"])
            frames.append(amounts.select("series", kwh, column=number, at=period))
        units = pl.struct("series", "column").n_unique()
        return pl.concat(frames).group_by("at").agg(pl.sum("amount"), units=units)

    both = (
        energy(draft)
        .join(energy(parts), on="at")
        .filter(pl.col("amount") > 0.2 * pl.col("amount").max())
    )
    error = (pl.col("amount_right") / pl.col("amount") - 1).abs().quantile(0.7)
    return bool(
        both.select((error < _TOTAL_AGREEMENT) & (pl.col("units_right").median() > 1)).item()
    )


def _join(sources: list[Draft], other: Draft) -> bool:
    readings = [source for source in sources if source.output]
    if other.kind is Kind.WEATHER:
        return any([draft_weather(source, other) for source in readings])  # noqa: C419
    if other.kind is Kind.REPORT:
        return (
            len(readings) == 1
            and "power_curve" not in readings[0].entry
            and draft_curve(readings[0], other)
        )
    if (
        len(readings) != 1
        or "category" not in other.entry.get("events", ())
        or "events" in readings[0].entry
    ):
        return False
    place = {key: other.entry[key] for key in ("files", "time")}
    if isinstance(der_id := other.entry["der_id"], dict):
        place["der_id"] = der_id
    readings[0].entry["events"] = place | other.entry["events"]
    readings[0].undecided += [
        f"events.{each}" for each in other.undecided if each.startswith(("time.format", "time:"))
    ]
    return True


def _why_it_is_no_report(draft: Draft) -> str | None:
    words = plain_words(" ".join(draft.table.headers))
    if is_curve(draft):
        return "a power curve; to use it, give `power_curve` and `wind_speed`"
    if says(_OF_EQUIPMENT, words) and not says(_OF_A_REPORT, words):
        return "a list of equipment"
    return None


def _keep_to_own_sheets(source: Draft, drafts: list[Draft]) -> None:
    """Another sheet of readings in the same files would be refused for lacking these columns."""
    beside = (d for d in drafts if d.layouts != source.layouts and d.kind is not Kind.REPORT)
    if any(draft.files.keys() & source.files.keys() for draft in beside):
        names = [sample.table.sheet or sample.table.part for sample in source.samples]
        if all(names):
            source.entry.setdefault("where", {})[SHEET] = list(dict.fromkeys(names))


def _name_sources(sources: list[Draft]) -> None:
    """Entries for the same files need names of their own, and so do their DERs."""
    alike = defaultdict(list)
    for source in sources:
        alike[repr(source.entry["files"])].append(source)
    for group in (group for group in alike.values() if len(group) > 1):
        for source in group:
            entry = source.entry
            sheets = entry.get("where", {}).get(SHEET)
            own = sheets[0] if sheets else entry["der_type"]
            if not sheets and len({each.entry["der_type"] for each in group}) < len(group):
                own = f"{own} {group.index(source) + 1}"
            entry["name"] = f"{entry['files']} {own}"
            if isinstance(entry.get("der_id"), str):
                entry["der_id"] = {"column": SHEET} if sheets else f"{entry['der_id']} {own}"


def _account_for_the_rest(fleet: FleetDraft, survey: Survey, why: dict[Draft, str]) -> None:
    read = {path for draft in (*fleet.sources, *fleet.joined) for path in draft.files}
    reasons = {path: reason for draft, reason in why.items() for path in draft.files}
    groups = defaultdict(list)
    for path in (path for path in survey.paths if path not in read):
        is_paperwork = _PAPERWORK.match(path.rpartition("/")[2])
        if (
            reason := "a licence, a description or a fleet file"
            if is_paperwork
            else reasons.get(path)
        ):
            groups[reason].append(path)
        else:
            fleet.reports.append(path)
    for reason, paths in groups.items():
        if fleet.sources:
            patterns = file_patterns(paths, set(survey.paths) - set(paths), is_narrow=True)
            fleet.ignored |= dict.fromkeys(patterns, reason)
        else:
            fleet.refusals += [
                Refusal(path, f"it has no readings of a DER: {reason}") for path in paths
            ]
    if not fleet.sources:
        no_entry = "it holds no telemetry; logs and reports need no fleet entry"
        fleet.refusals += [
            Refusal(path, survey.others.get(path, no_entry)) for path in fleet.reports
        ]
