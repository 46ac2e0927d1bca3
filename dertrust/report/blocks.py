"""Each DER's history and records, as compressed blocks that the page opens on demand."""

import base64
import gzip
import json
from datetime import date, timedelta
from typing import Any

import polars as pl

from dertrust.core.fleet_day import SPANS_DAYS
from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.periods import ENDS, IS_DATED, with_typed_periods
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import JUDGED_SCHEMA, RECORD_SCHEMA, SEVERITY
from dertrust.incidents.annotations import BOOKED_AS
from dertrust.store import Store
from dertrust.trust.caveats import LEAST_COVERAGE
from dertrust.trust.network import TrustNetwork
from dertrust.trust.remedy import remedies
from dertrust.trust.status import DAYS, SUBJECT, energy_lost, trust_is_bound
from dertrust.trust.wording import rounded_down

DERS_PER_BLOCK = 100
# Shared among the DERs, so that a small fleet shows years and 5,000 DERs show 100 days.
MOST_POINTS = 500_000
# The most records that come with their reasons and log lines, and the most bytes that they take.
MOST_RECORDS = 15_000
MOST_RECORD_BYTES = 3_000_000
# Energy is stored in steps, with so many in a DER's best day. Above MOST_FINE_POINTS the steps are
# coarse, and one is two pixels of the chart.
FINE_STEPS, COARSE_STEPS, MOST_FINE_POINTS = 5_000, 100, 50_000

q = pl.col

_EXCUSED = {cause: column for cause, column in BOOKED_AS.items() if cause != "forced"}
CAUSES = {
    "planned": "Planned work",
    "maintenance": "Maintenance",
    "external": "An outside cause, such as the grid",
    "curtailed": "Curtailed",
    "forced": "Marked as a forced outage",
    "meter": "Marked as wrong readings",
    "accepted": "Accepted as the new normal",
}
_DRAWN = [
    *(*METRIC_NAMES, "trust", "verdict", "der_id", "key"),
    *("day", "period_start", "period_end", "period_hours", "coverage", "annotation"),
    *("eg", "gaag", *_EXCUSED.values()),
]
_ABOUT = (
    *("name", "der_type", "site", "status", "by_standing", "silent", "last_seen", "change"),
    *("standing", "standing_trust", "standing_reason", "standing_lost", "standing_remedy"),
    *("smallest_loss", "largest_tried", "tried_until"),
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
    lines: pl.DataFrame, points: pl.DataFrame, records: pl.DataFrame, episodes: pl.DataFrame
) -> dict[str, dict[int, str]]:
    return {"ders": _history_blocks(lines, points, episodes), "records": _record_blocks(records)}


def _history_blocks(
    lines: pl.DataFrame, points: pl.DataFrame, episodes: pl.DataFrame
) -> dict[int, str]:
    """Scores are in hundredths, and days are steps from 1970, both of which compress well."""
    day = q("day").to_physical()
    histories = (
        _with_energy(points)
        .group_by("line")
        .agg(
            "expected",
            "surplus",
            q("kwh_a_step").first(),
            *((q(name) * 100).round().cast(pl.Int16) for name in METRIC_NAMES),
            trust=rounded_down(q("trust")).cast(pl.Int16),
            verdict=SEVERITY,
            bounds=q("point").filter(trust_is_bound()),
            partial=q("point").filter(q("coverage") < LEAST_COVERAGE),
            steps=day.diff().fill_null(day.first()),
            undated=q("point").filter(~IS_DATED),
            reports=q("point").filter(SPANS_DAYS),
            latest=q("point").filter("is_latest").first(),
        )
    )
    histories = histories.select("line", history=pl.struct(pl.exclude("line")))
    about = lines.select("line", *_ABOUT).with_columns(rounded_down(q(pl.Float64), 4) / 1e4)
    shown = pl.struct("id", "kind", "since", "until", "reason", "^lost_kwh.*$", "^cost.*$")
    incidents = episodes.group_by("der_id").agg(incidents=shown.reverse())
    incidents = incidents.join(lines.select("der_id", "line"), on="der_id").drop("der_id")
    for part in (histories, incidents, _by_cause(points)):
        about = about.join(part, on="line", how="left")
    return _blocks(about)


def _with_energy(points: pl.DataFrame) -> pl.DataFrame:
    """Adds, in steps, what was `expected` a day and the `surplus`, which is mostly near 0."""
    days = with_typed_periods(points.select(*ENDS, "period_hours")).select(DAYS.fill_null(1))
    # What an outside cause took is left out of `eg`, and an owner expected it all the same.
    expected = (q("eg") + pl.sum_horizontal("external_kwh", "curtailed_kwh")) / days.to_series()
    made = q("gaag") / days.to_series()
    best = pl.max_horizontal(made.abs(), expected.abs())
    steps = FINE_STEPS if points.height <= MOST_FINE_POINTS else COARSE_STEPS

    def in_steps(kwh: pl.Expr) -> pl.Expr:
        return (kwh / q("kwh_a_step")).round().cast(pl.Int16, strict=False)

    return (
        points.with_columns(best=best)
        .with_columns(kwh_a_step=(q("best").max().over("line") / steps).clip(1e-9))
        .with_columns(
            expected=in_steps(expected), surplus=in_steps(made) - in_steps(expected).fill_null(0)
        )
    )


def _by_cause(points: pl.DataFrame) -> pl.DataFrame:
    """For each line and cause, the points that have it and the kWh that it took in each."""

    def of(cause: str) -> pl.DataFrame:
        kwh = q(_EXCUSED[cause]) if cause in _EXCUSED else pl.lit(None, pl.Float64)
        found = points.select("line", "point", "annotation", kwh=kwh)
        found = found.filter((q("kwh") > 0) | (q("annotation") == cause))
        found = found.group_by("line").agg("point", q("kwh").round(1))
        return found.with_columns(cause=pl.lit(cause))

    causes = pl.concat(map(of, CAUSES))
    return causes.group_by("line").agg(causes=pl.struct("cause", "point", "kwh"))


def _record_blocks(records: pl.DataFrame) -> dict[int, str]:
    """As many of `records`, from the top, as fit."""

    def by_metric(prefix: str) -> pl.Expr:
        return pl.concat_list(q(prefix + name).round(3) for name in METRIC_NAMES)

    shown = records.select(
        *("line", "point", "period_start", "period_end", "source", "row", "reader", "model"),
        *("reason", "remedy", "notes", "abstained"),
        q("trust", "reference_trust", "coverage").round(4),
        evidence=pl.Series([_excerpts(text) for text in records["evidence"]], dtype=pl.String),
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
    """Of each quantity's evidence, the text, the model's confidence, and where the figure is."""
    if evidence is None:
        return None
    found = json.loads(evidence)
    excerpts = [_excerpt(found[name]) if name in found else None for name in QUANTITY_NAMES]
    return json.dumps(excerpts, ensure_ascii=False, separators=(",", ":"))


def _excerpt(found: dict[str, Any]) -> list[Any]:
    text, mark = found["excerpt"], []
    if "at" in found:
        mark = [found["at"], found["end"] - found["start"]]
    elif "column" in found and text.startswith(label := f"{found['column']}: "):
        mark = [len(label), len(text) - len(label)]
    return [text, round(found["confidence"], 3), *mark]


def _blocks(frame: pl.DataFrame) -> dict[int, str]:
    parts = frame.sort("line").group_by(block=q("line") // DERS_PER_BLOCK, maintain_order=True)
    return {
        block: packed(part.drop("block", strict=False).write_json()) for (block,), part in parts
    }
