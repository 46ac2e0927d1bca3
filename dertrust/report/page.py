"""Gathers what a report shows, and writes it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import fsspec
import polars as pl

from dertrust.report.blocks import data_blocks, full_records, history_points
from dertrust.report.changes import with_changes
from dertrust.report.history import (
    FILE_NAME,
    FleetHistory,
    day_of_report,
    der_history,
    with_subjects,
)
from dertrust.report.redaction import redacted
from dertrust.report.render import render
from dertrust.report.status import assess
from dertrust.report.survey import survey_fleet
from dertrust.store import Store
from dertrust.trust.network import TrustNetwork
from dertrust.trust.wording import phrase

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

q = pl.col


def write_report(
    store: Store,
    path_or_url: str | Path,
    network: TrustNetwork,
    fleet: "Fleet | None" = None,
    der_id: str | None = None,
) -> None:
    """The fleet's report, or the page of one DER alone.

    Verdicts are the stored ones. `network` gives standings and
    remedies, and `fleet` adds the DERs that never reported and leaves out the retired.
    """
    if der_id is None:
        page = _fleet_page(store, network, fleet)
    else:
        page = _der_page(store, network, fleet, der_id)
    # A file name that is not valid Unicode must not cost the night its report.
    data = page.encode(errors="replace")
    if str(path_or_url) == store.report_url:
        store.folder.write("report.html", data)
    else:
        filesystem, path = fsspec.url_to_fs(str(path_or_url), auto_mkdir=True)
        filesystem.pipe_file(path, data)


def _fleet_page(store: Store, network: TrustNetwork, fleet: "Fleet | None") -> str:
    summary, as_of = store.summary(), day_of_report(store)
    history = FleetHistory(store, fleet)
    survey = survey_fleet(history, network, as_of, fleet, summary["run"] if summary else None)
    listed = _named(survey.worst)
    points = history_points(history.to_draw(listed["subject"]), listed)
    records = full_records(store, points, network)
    blocks = data_blocks(listed, points, records, network)
    listed = _with_reasons(listed.drop("standing_record"), records)
    changes = _changes(listed)
    return render(
        "fleet.html",
        as_of=as_of,
        theta=network.theta,
        models=_models(records.filter("is_latest")),
        blocks=blocks,
        trend=survey.trend,
        counts=survey.counts,
        lines=listed.to_dicts(),
        changes=changes.to_dicts() if survey.has_yesterday else None,
        other_turns=_other_turns(summary, changes),
        summary=summary,
        refused=store.refused(),
    )


def _der_page(store: Store, network: TrustNetwork, fleet: "Fleet | None", der_id: str) -> str:
    as_of = day_of_report(store)
    rows = with_subjects(der_history(store, der_id))
    line = assess(rows, network, as_of, fleet).filter(der_id=der_id)
    if line.is_empty():  # It is retired, and still has a history to show.
        line = assess(rows, network, as_of, None)
    line = _named(with_changes(line, None))
    points = history_points(rows, line)
    records = redacted(full_records(store, points, network), store, der_id)
    return render(
        "alone.html",
        as_of=as_of,
        theta=network.theta,
        models=_models(records.filter("is_latest")),
        blocks=data_blocks(line, points, records, network),
        name=der_id,
    )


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
