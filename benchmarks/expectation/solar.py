"""The microgrid as a fleet, beside other tools, a meter at a time, and night by night."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl

from benchmarks.expectation.days import DAY, KEY, TRUSTED, UNTRUSTED, scored, share
from benchmarks.expectation.microgrid import (
    Microgrid,
    read_microgrid,
    with_losses,
)
from benchmarks.markdown_table import duration, header, row
from benchmarks.options import Options
from benchmarks.timing import SCORE, timed
from dertrust.core.quantities import QUANTITIES
from dertrust.errors import DertrustError
from dertrust.learning.fleet.losses import draw_losses, labelled_days

OTHER_TOOLS = Path(__file__).with_name("other_tools.py")
# The tools give no verdict. A day is flagged at the loss that dertrust still trusts.
HAS_LOSS, HAS_ERROR = pl.col("loss") > 0.1, pl.col("error")
# For each tool: whether a day's answer needs later days, and the ways to read its output.
TOOLS = {
    "rdtools": ("only to set its thresholds", {"availability": HAS_LOSS}),
    "solar-data-tools": (
        "yes",
        {"daily flags": HAS_ERROR, "capacity changes": HAS_LOSS, "either": HAS_ERROR | HAS_LOSS},
    ),
}
# The share of output that each kind of loss leaves, and the days that it lasts. The longer is
# placed first, since it needs more room.
LOSSES = ((0.5, 45), (0.0, 14))
IS_STOP = pl.col("share_of_expected") < 0.05
# With no neighbour to tell the weather, a loss cannot be known on its first day.
LONE_LOSSES = {
    "stops, from the 3rd day": IS_STOP & (pl.col("nth") >= 3),
    "halvings, from the 15th day": ~IS_STOP & (pl.col("nth") >= 15),
}
NIGHTS, NIGHTS_BEFORE_FAULT = 30, 3
COMPARED = (*QUANTITIES, "eg_source", "eg_low", "eg_high", "trust", "verdict", "reason")

q = pl.col


def measure(folder: Path, options: Options) -> Iterator[str]:
    grid = read_microgrid(folder)
    rows = scored(*grid.files.values(), fleet=grid.fleet)
    days = labelled_days(grid.readings, grid.faults).join(rows, KEY, "left")
    yield from _as_a_fleet(days)
    yield from _beside_other_tools(grid, days, options.tools_python)
    yield from _each_alone(grid, options)
    yield from _night_by_night(grid, rows, options)


def _as_a_fleet(days: pl.DataFrame) -> Iterator[str]:
    fault, sound = days.filter(label="fault"), days.filter(label="sound")
    yield header(f"The microgrid, {days['der_id'].n_unique()} meters", "Figure", "Target")
    yield row("Fault days `untrusted`", share(fault, UNTRUSTED), "≥ 95%")
    yield row("Fault days `trusted`", share(fault, TRUSTED), "≤ 0.5%")
    yield row("Sound days `trusted`", share(sound, TRUSTED), "≥ 93%")
    yield row("Sound days `untrusted`", share(sound, UNTRUSTED), "≤ 0.3%")
    # A day with no `eg` counts as the worst.
    error = (q("eg") / q("gaag") - 1).abs().fill_nan(None).fill_null(float("inf"))
    median = sound.select(error.median()).item()
    yield row("Median error of `eg` on sound days", f"{median:.2%}", "< 1.2%")


def _beside_other_tools(grid: Microgrid, days: pl.DataFrame, python: Path | None) -> Iterator[str]:
    def flagged(days: pl.DataFrame, rule: pl.Expr) -> list[str]:
        return [share(days.filter(label=label), rule) for label in ("fault", "sound")]

    yield header("Tool", "Fault days flagged", "Sound days flagged", "Time", "Needs later days")
    seconds = timed(*SCORE, "--fleet", grid.fleet, *grid.files.values()).seconds
    yield row("dertrust", *flagged(days, UNTRUSTED), duration(seconds), "no")
    if python is None:
        yield from (row(tool, "not run: needs `--tools-python`", "", "", "") for tool in TOOLS)
        return
    grid.readings.drop("day").write_csv("readings.csv")
    for tool, (hindsight, rules) in TOOLS.items():
        # Each tool stands alone: one that the Python lacks leaves the other to run.
        try:
            seconds = timed(python, "-I", OTHER_TOOLS, tool, "readings.csv", "found.csv").seconds
        except DertrustError as error:
            yield row(tool, f"not run: {str(error).splitlines()[-1]}", "", "", "")
            continue
        found = pl.read_csv("found.csv", schema_overrides={"day": pl.Date, "loss": pl.Float64})
        both = days.select(*KEY, "label").join(found, KEY, "left")
        failed = days["der_id"].n_unique() - found["der_id"].n_unique()
        note = f" (no answer for {failed} of the meters)" if failed else ""
        for name, rule in rules.items():
            yield row(f"{tool}, {name}{note}", *flagged(both, rule), duration(seconds), hindsight)


def _each_alone(grid: Microgrid, options: Options) -> Iterator[str]:
    rng, days = options.rng(), labelled_days(grid.readings, grid.faults)
    count = min(options.scaled(len(grid.files)), len(grid.files))
    meters = rng.choice([*grid.files], count, replace=False).tolist()
    readings, days = (each.filter(q("der_id").is_in(meters)) for each in (grid.readings, days))
    losses = draw_losses(days, rng, LOSSES)
    changed = grid.write(with_losses(readings, losses), Path("with-losses"))
    # The real faults are counted in the files as they are, and in the others neither way.
    unclear = grid.faults.with_columns(label=pl.lit("unclear"))
    trials = {
        "Real": ([grid.files[meter] for meter in meters], days),
        "Seeded": ([*changed.iterdir()], labelled_days(readings, pl.concat([losses, unclear]))),
    }
    yield header(f"Each of {count} meters alone", "Figure", "Target")
    for name, (files, labelled) in trials.items():
        rows = pl.concat((scored(f, fleet=grid.fleet) for f in files), how="vertical_relaxed")
        judged = labelled.join(rows, KEY, "left")
        for kind, counts in LONE_LOSSES.items():
            faulty = judged.filter(counts, label="fault")
            yield row(f"{name} {kind}: `untrusted`", share(faulty, UNTRUSTED), "≥ 80%")
        sound = judged.filter(label="sound")
        false_days, years = sound.filter(UNTRUSTED).height, sound.height / 365.25
        figure = f"{false_days / years:.2f} ({false_days:,} in {years:.1f})"
        yield row(f"False days a DER-year, with the {name.lower()} losses", figure, "< 1")


def _night_by_night(grid: Microgrid, at_once: pl.DataFrame, options: Options) -> Iterator[str]:
    """The nights begin just before a fault. `at_once` has seen all later days too."""
    onsets = grid.faults.filter(label="fault")["first_day"]
    first = onsets[int(options.rng().integers(len(onsets)))] - timedelta(NIGHTS_BEFORE_FAULT)
    nights = [first + timedelta(n) for n in range(options.scaled(NIGHTS, least=2))]
    store, drop = Path("store"), Path("drop")
    arrivals = [(first - timedelta(1), q("day") < first), *((n, q("day") == n) for n in nights)]
    for night, is_new in arrivals:
        if not (new := grid.readings.filter(is_new)).is_empty():
            scored(grid.write(new, drop / str(night)), fleet=grid.fleet, out=store)
    stored = pl.read_parquet(store / "scores").with_columns(day=DAY)
    same = same_rows(stored, at_once.filter(q("day") <= nights[-1]))
    yield header(f"A bulk load, then {len(nights)} nights from {first}", "Figure", "Target")
    for name, rows in (("the bulk load", q("day") < first), ("the nights", q("day") >= first)):
        yield row(f"Rows of {name}, as all at once", share(same.filter(rows), q("same")), "all")


def same_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """Each day of either, and whether both have it with the `same` figures, verdict and reason."""

    def agrees(name: str) -> pl.Expr:
        one, other = q(name), q(f"{name}_right")
        if not ours.schema[name].is_float():
            return one.eq_missing(other)
        return one.eq_missing(other) | one.is_close(other, rel_tol=1e-6).fill_null(False)

    both = ours.join(theirs, KEY, "full", coalesce=True)
    return both.select(*KEY, same=pl.all_horizontal(map(agrees, COMPARED)))
