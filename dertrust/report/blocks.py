"""Each DER's history and records, as compressed blocks that the page opens on demand."""

import base64
import gzip
import json
from datetime import date, timedelta

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.periods import IS_DATED
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import JUDGED_SCHEMA, RECORD_SCHEMA, SEVERITY
from dertrust.store import Store
from dertrust.trust.network import TrustNetwork
from dertrust.trust.remedy import remedies
from dertrust.trust.status import SPANS_DAYS, SUBJECT, energy_lost, trust_is_bound

DERS_PER_BLOCK = 100
# Shared among the DERs, so that a small fleet shows years and 5,000 DERs show 100 days.
MOST_POINTS = 500_000
# Records that come with their reasons and log lines: so many at most, in so many bytes.
MOST_RECORDS = 15_000
MOST_RECORD_BYTES = 4_500_000

q = pl.col

_DRAWN = [
    *(*METRIC_NAMES, "trust", "verdict", "der_id", "key"),
    *("day", "period_start", "period_end", "period_hours"),
]
_ABOUT = (
    *("name", "der_type", "status", "by_standing", "silent", "last_seen", "change"),
    *("standing", "standing_trust", "standing_reason", "standing_lost", "standing_remedy"),
)


def packed(text: str) -> str:
    """Gzip in base64, which can hold no markup whatever the text."""
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def history_points(store: Store, lines: pl.DataFrame) -> pl.DataFrame:
    """The rows to draw, each with its `line` of the table and its place `point` in that history."""
    most = MOST_POINTS // max(lines.height, 1)
    latest = lines.select("subject", "line", latest_key="key", since=q("day") - timedelta(most))
    days = lines["day"].drop_nulls().unique()
    months = store.months((date.fromordinal(max(d.toordinal() - most, 1)), d) for d in days)
    rows = pl.concat(
        piece.with_columns(subject=SUBJECT).join(latest, on="subject").filter(q("day") > q("since"))
        for piece in store.scores.pieces(months, _DRAWN)
    )
    age = pl.int_range(pl.len()).reverse().over("line")
    return (
        rows.with_columns(is_latest=q("key") == q("latest_key"))
        .sort("line", "day", "period_start", "key")
        .filter(q("is_latest") | (age < most))
        .with_columns(point=pl.int_range(pl.len()).over("line"), age=age)
    )


def full_records(store: Store, points: pl.DataFrame, network: TrustNetwork) -> pl.DataFrame:
    """The records that matter most, in that order: each DER's latest, then its worst and newest."""
    chosen = points.sort(~q("is_latest"), SEVERITY, "age", "line").head(MOST_RECORDS)
    columns = ["key", "origin", "row", "model", *RECORD_SCHEMA, *JUDGED_SCHEMA]
    months = store.months((day, day) for day in chosen["day"].unique())
    stored = store.scores.read(months, columns, q("key").is_in(chosen["key"].implode()))
    records = chosen.select("key", "line", "point", "is_latest").join(
        stored, on="key", maintain_order="left"
    )
    return records.with_columns(remedies(records, network))


def data_blocks(
    lines: pl.DataFrame, points: pl.DataFrame, records: pl.DataFrame
) -> dict[str, dict[int, str]]:
    return {"ders": _history_blocks(lines, points), "records": _record_blocks(records)}


def _history_blocks(lines: pl.DataFrame, points: pl.DataFrame) -> dict[int, str]:
    """Scores are in hundredths, and days are steps from 1970, both of which compress well."""
    day = q("day").to_physical()
    histories = points.group_by("line").agg(
        *((q(name) * 100).round().cast(pl.Int16) for name in METRIC_NAMES),
        # Rounded down, so that 0.697 is not drawn on the line of θ.
        trust=(100 * q("trust")).floor().cast(pl.Int16),
        verdict=SEVERITY,
        steps=day.diff().fill_null(day.first()),
        undated=q("point").filter(~IS_DATED),
        reports=q("point").filter(SPANS_DAYS),
        latest=q("point").filter("is_latest").first(),
    )
    histories = histories.select("line", history=pl.struct(pl.exclude("line")))
    about = lines.select("line", *_ABOUT).with_columns(q(pl.Float64).round(4))
    return _blocks(about.join(histories, on="line", how="left"))


def _record_blocks(records: pl.DataFrame) -> dict[int, str]:
    """As many of `records`, from the top, as fit."""

    def by_metric(prefix: str) -> pl.Expr:
        return pl.concat_list(q(prefix + name).round(3) for name in METRIC_NAMES)

    shown = records.select(
        *("line", "point", "period_start", "period_end", "source", "row", "reader", "model"),
        *("reason", "remedy", "notes", "abstained"),
        q("trust", "reference_trust", "coverage").round(4),
        evidence=pl.Series([_excerpts(text) for text in records["evidence"]], dtype=pl.String),
        at_most=trust_is_bound(),
        lost=energy_lost().round(2),
        quantities=pl.concat_list(q(*QUANTITY_NAMES).round(3)),
        **{name: by_metric(f"{name}_") for name in ("bound", "shapley", "attention")},
    )
    while True:
        blocks = _blocks(shown)
        size = sum(map(len, blocks.values()))
        if size <= MOST_RECORD_BYTES:
            return blocks
        shown = shown.head(int(0.95 * shown.height * MOST_RECORD_BYTES / size))


def _excerpts(evidence: str | None) -> str | None:
    """Only the text of each quantity's evidence, and the model's confidence if it had a doubt."""
    if evidence is None:
        return None
    found = json.loads(evidence)
    excerpts = [
        [found[name]["excerpt"], round(found[name]["confidence"], 3)] if name in found else None
        for name in QUANTITY_NAMES
    ]
    return json.dumps(excerpts, ensure_ascii=False, separators=(",", ":"))


def _blocks(frame: pl.DataFrame) -> dict[int, str]:
    parts = frame.sort("line").group_by(block=q("line") // DERS_PER_BLOCK, maintain_order=True)
    return {
        block: packed(part.drop("block", strict=False).write_json()) for (block,), part in parts
    }
