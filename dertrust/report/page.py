"""Gathers what a report shows from the store and its standings, and writes it."""

from datetime import date, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import fsspec
import polars as pl

from dertrust.core.periods import IS_DATED
from dertrust.core.records import VERDICTS_WORST_FIRST
from dertrust.errors import UsageError
from dertrust.fleet.spelling import plain_name
from dertrust.incidents.schema import Incidents
from dertrust.report.attention import incident_lists, old_data, with_incidents
from dertrust.report.blocks import data_blocks, full_records, history_points
from dertrust.report.redaction import FILE_NAME, OtherNames, redacted
from dertrust.report.render import is_report, render
from dertrust.store.learnt import read_noticed
from dertrust.store.store import REPORT, Store
from dertrust.trust.network import TrustNetwork
from dertrust.trust.status import SUBJECT, Standings
from dertrust.trust.wording import phrase

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

MOST_LINES = 10_000
TREND_DAYS = 90

q = pl.col


class Findings(NamedTuple):
    """What a report shows beside the store's records."""

    standings: Standings
    incidents: Incidents
    # For the remedies and θ.
    network: TrustNetwork
    # For the aliases and the currency.
    fleet: Fleet | None


def write_report(
    store: Store, path_or_url: str | Path, findings: Findings, der: str | None = None
) -> None:
    """The fleet's report, or the page of one DER alone."""
    is_own = str(path_or_url) == store.report_url
    if not is_own:
        filesystem, path = fsspec.url_to_fs(str(path_or_url), auto_mkdir=True)
        if filesystem.isfile(path) and filesystem.size(path):
            with filesystem.open(path) as file:
                if not is_report(file):
                    raise UsageError(
                        f"{path_or_url} exists and is not a report; choose another name"
                    )
    page = _fleet_page(store, findings) if der is None else _der_page(store, findings, der)
    # A file name that is not valid Unicode must not cost the night its report.
    data = page.encode(errors="replace")
    if is_own:
        store.journal.write(REPORT, data, listed=False)
    else:
        filesystem.pipe_file(path, data)


def _fleet_page(store: Store, findings: Findings) -> str:
    (lines, as_of), incidents, network, fleet = findings
    summary, lines = store.summary(), with_incidents(lines.filter(~q("retired")), incidents, as_of)
    has_yesterday = lines["has_yesterday"].any()
    if not has_yesterday:
        lines = _without_changes(lines)
    listed = _named(_with_noticed(lines.head(MOST_LINES), store))
    points = history_points(store, listed)
    records = full_records(store, points, network)
    listed = _with_reasons(listed, records)
    changes = _changes(listed)
    rows = listed.to_dicts()
    return render(
        "fleet.html",
        as_of=as_of,
        old=old_data(lines, store.last_day(), date.today()),
        theta=network.theta,
        currency=fleet and fleet.currency,
        models=_models(records.filter("is_latest")),
        blocks=data_blocks(listed, points, records, incidents.episodes),
        trend=_trend(store, as_of),
        counts=_counts(lines),
        incidents=incident_lists(incidents, as_of, MOST_LINES),
        lines=rows,
        line_of={row["der_id"]: row for row in rows},
        choices={name: listed[name].drop_nulls().unique().sort() for name in ("der_type", "site")},
        changes=changes.to_dicts() if has_yesterday else None,
        other_turns=_other_turns(summary, changes),
        summary=summary,
        refused=store.refused(),
    )


def _der_page(store: Store, findings: Findings, name: str) -> str:
    (lines, as_of), incidents, network, fleet = findings
    aliases = fleet.aliases if fleet else {}
    der_id = _der_called(name, lines.drop_nulls("verdict")["der_id"].drop_nulls(), aliases)
    others = OtherNames(der_id, lines["der_id"].drop_nulls(), aliases)
    line = _named(_without_changes(with_incidents(lines.filter(der_id=der_id), incidents, as_of)))
    line = _with_noticed(line, store)
    points = history_points(store, line)
    records = redacted(full_records(store, points, network), store, der_id, others)
    episodes = others.kept_from(incidents.episodes.filter(der_id=der_id), "reason")
    last_seen = line["last_seen"].str.to_date(strict=False).item()
    return render(
        "alone.html",
        as_of=as_of,
        old=old_data(line, last_seen, date.today()),
        theta=network.theta,
        currency=fleet and fleet.currency,
        models=_models(records.filter("is_latest")),
        blocks=data_blocks(others.kept_from(line, "standing_reason"), points, records, episodes),
        name=der_id,
    )


def _der_called(name: str, ders: pl.Series, aliases: dict[str, str]) -> str:
    der_id = aliases.get(plain_name(name), plain_name(name))
    if der_id not in ders:
        known = [*ders, *(alias for alias, each in aliases.items() if each in ders)]
        nearest = get_close_matches(name, known, n=1)
        hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
        raise UsageError(f"the store holds no DER '{name}'{hint}")
    return der_id


def _without_changes(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.with_columns(change=pl.lit(None, pl.String), new_verdict=False)


def _counts(lines: pl.DataFrame) -> dict[str, int]:
    totals = lines.select(
        all=pl.len(),
        attention=q("needs_attention").sum(),
        incident=q("incident").count(),
        unexplained=(q("needs_attention") & q("incident").is_null()).sum(),
        silent=q("silent").sum(),
        changed=q("change").count(),
        nameless=q("der_id").null_count(),
    )
    return dict(lines["status"].value_counts().iter_rows()) | totals.row(0, named=True)


def _trend(store: Store, as_of: date | None) -> dict[str, list[Any]] | None:
    """For each recent day, how many DERs had each verdict but `trusted`."""
    if as_of is None:
        return None
    rows = store.rows(
        as_of - timedelta(TREND_DAYS - 1), as_of, ["day", "verdict", "der_id", "key"], IS_DATED
    )
    counts = {name: SUBJECT.filter(verdict=name).n_unique() for name in VERDICTS_WORST_FIRST[:-1]}
    days = rows.group_by(q("day").cast(pl.String)).agg(**counts).sort("day")
    return days.to_dict(as_series=False) if days.height > 1 else None


def _named(lines: pl.DataFrame) -> pl.DataFrame:
    place = pl.coalesce(phrase("{}, row {}", FILE_NAME, "row"), FILE_NAME)
    name = pl.coalesce("der_id", phrase("No DER id ({})", place))
    return lines.with_row_index("line").with_columns(name=name)


def _with_noticed(lines: pl.DataFrame, store: Store) -> pl.DataFrame:
    return lines.join(read_noticed(store), on="der_id", how="left", maintain_order="left")


def _with_reasons(lines: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    reasons = records.filter("is_latest").select("line", "reason")
    # An incident may be about something else than the record that has just failed.
    incident = pl.when((q("status") != "untrusted") | q("silent")).then("incident")
    return lines.join(reasons, on="line", how="left", maintain_order="left").with_columns(
        why=pl.coalesce(incident, pl.when("by_standing").then("standing_reason"), "reason")
    )


def _changes(lines: pl.DataFrame) -> pl.DataFrame:
    why = pl.when("new_verdict").then("reason").otherwise("standing_reason")
    turned_untrusted = q("new_verdict") & (q("verdict") == "untrusted")
    changed = lines.filter(q("change").is_not_null()).with_columns(why=why)
    return changed.sort(~turned_untrusted, "line")


def _other_turns(summary: dict[str, Any] | None, changes: pl.DataFrame) -> list[dict[str, Any]]:
    """The DERs that turned untrusted on an earlier day, as only last night's files revealed."""
    told = set(changes.filter("new_verdict", verdict="untrusted")["der_id"])
    turns = summary["newly_untrusted"] if summary else []
    return [turn for turn in turns if turn["der_id"] not in told]


def _models(records: pl.DataFrame) -> list[str]:
    return records["model"].drop_nulls().value_counts(sort=True)["model"].to_list()
