"""Gathers what a report shows from the store and its standings, and writes it."""

from datetime import date, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import fsspec
import polars as pl

from dertrust.core.periods import IS_DATED
from dertrust.core.records import VERDICTS_WORST_FIRST
from dertrust.errors import UsageError
from dertrust.report.blocks import data_blocks, full_records, history_points
from dertrust.report.redaction import FILE_NAME, redacted
from dertrust.report.render import render
from dertrust.store.store import REPORT, Store
from dertrust.trust.network import TrustNetwork
from dertrust.trust.status import SUBJECT, Standings
from dertrust.trust.wording import phrase

MOST_LINES = 10_000
TREND_DAYS = 90

q = pl.col


def write_report(
    store: Store,
    path_or_url: str | Path,
    standings: Standings,
    network: TrustNetwork,
    der_id: str | None = None,
) -> None:
    """The fleet's report, or the page of one DER alone. `network` gives the remedies and θ."""
    if der_id is None:
        page = _fleet_page(store, standings, network)
    else:
        page = _der_page(store, standings, network, der_id)
    # A file name that is not valid Unicode must not cost the night its report.
    data = page.encode(errors="replace")
    if str(path_or_url) == store.report_url:
        store.journal.write(REPORT, data, listed=False)
    else:
        filesystem, path = fsspec.url_to_fs(str(path_or_url), auto_mkdir=True)
        filesystem.pipe_file(path, data)


def _fleet_page(store: Store, standings: Standings, network: TrustNetwork) -> str:
    summary, lines = store.summary(), standings.lines.filter(~q("retired"))
    has_yesterday = lines["has_yesterday"].any()
    if not has_yesterday:
        lines = _without_changes(lines)
    listed = _named(lines.head(MOST_LINES))
    points = history_points(store, listed)
    records = full_records(store, points, network)
    listed = _with_reasons(listed, records)
    changes = _changes(listed)
    return render(
        "fleet.html",
        as_of=standings.as_of,
        theta=network.theta,
        models=_models(records.filter("is_latest")),
        blocks=data_blocks(listed, points, records),
        trend=_trend(store, standings.as_of),
        counts=_counts(lines),
        lines=listed.to_dicts(),
        changes=changes.to_dicts() if has_yesterday else None,
        other_turns=_other_turns(summary, changes),
        summary=summary,
        refused=store.refused(),
    )


def _der_page(store: Store, standings: Standings, network: TrustNetwork, der_id: str) -> str:
    ders = standings.lines.drop_nulls("verdict")["der_id"].drop_nulls()
    if der_id not in ders:
        nearest = get_close_matches(der_id, ders.to_list(), n=1)
        hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
        raise UsageError(f"the store holds no DER '{der_id}'{hint}")
    line = _named(_without_changes(standings.lines.filter(der_id=der_id)))
    points = history_points(store, line)
    records = redacted(full_records(store, points, network), store, der_id, ders)
    return render(
        "alone.html",
        as_of=standings.as_of,
        theta=network.theta,
        models=_models(records.filter("is_latest")),
        blocks=data_blocks(line, points, records),
        name=der_id,
    )


def _without_changes(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.with_columns(change=pl.lit(None, pl.String), new_verdict=False)


def _counts(lines: pl.DataFrame) -> dict[str, int]:
    totals = lines.select(
        all=pl.len(),
        attention=q("needs_attention").sum(),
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


def _with_reasons(lines: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    reasons = records.filter("is_latest").select("line", "reason")
    return lines.join(reasons, on="line", how="left", maintain_order="left").with_columns(
        why=pl.when("by_standing").then("standing_reason").otherwise("reason")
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
