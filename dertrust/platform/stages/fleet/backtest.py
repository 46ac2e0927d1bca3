"""Backtest the champion and the fitted tuning on the later months, and let the gate decide."""

import logging
from dataclasses import asdict

import mlflow
import polars as pl

from dertrust.bundle import Bundle
from dertrust.core.tuning import Tuning
from dertrust.learning.fleet.backtest import Backtest
from dertrust.learning.fleet.comparison import compare_backtests
from dertrust.learning.fleet.history import LEAST_FIT_DAYS
from dertrust.learning.fleet.outcome import Outcome
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.client import DECISION, PROMOTED, Registry
from dertrust.platform.registry.descriptions import Decision
from dertrust.platform.registry.promotion import challenge_tuning, ensure_champion, log_both_sides
from dertrust.platform.registry.resolve import resolve_model
from dertrust.platform.stages.fleet.files import (
    FITTED,
    About,
    describe_run,
    fleet_run,
    group_folders,
    log_table,
    read_about,
    read_history,
)
from dertrust.platform.stages.workspace import BACKTEST_FILE, NOTICED_FILE, write_json
from dertrust.store import Store
from dertrust.store.learnt import write_noticed
from dertrust.trust.network import TrustNetwork

logger = logging.getLogger(__name__)


def run() -> None:
    project, about = Project.current(), read_about()
    champion = ensure_champion(project)
    holder = Registry(project).bundle_of(champion, project.bundle_cache)
    held = Tuning.load(holder.fleet_folder)
    fitted = Tuning.load(FITTED) if about.split.can_fit else held
    with fleet_run("backtest", about):
        theirs, ours = _outcomes(about, holder, held, fitted)
        figures = {"backtest": ours.figures()}, {"backtest": theirs.figures()}
        if reason := _why_no_challenge(about, held, fitted):
            outcome = "stays the champion"
            decision = Decision(int(champion.version), holder.version, outcome, [reason], *figures)
        else:
            verdict = compare_backtests(ours, theirs, about.settings.false_incidents)
            origin = about.model_dump(mode="json")
            decision = challenge_tuning(project, champion, fitted, origin, *verdict, figures)
        in_force = ours if decision.outcome == PROMOTED else theirs
        summary = (
            f"Judged on {about.subject} from {about.judged_from} to {about.last}. {decision}\n\n"
            f"The champion had {held}." + (f" Fitted: {fitted}." if fitted != held else "")
        )
        log_both_sides(*figures)
        _log_tables({"champion": theirs} | ({"fitted": ours} if fitted != held else {}))
        log_table(in_force.smallest_losses(), "smallest_losses")
        mlflow.set_tag(DECISION, decision.outcome)
        describe_run(summary)
    noticed = in_force.smallest_losses().with_columns(tried_until=about.last)
    noticed.write_parquet(NOTICED_FILE, mkdir=True)
    if not about.is_sample:
        write_noticed(Store(project.store), noticed)
    write_json(
        BACKTEST_FILE, {"summary": summary, "is_sample": about.is_sample, **asdict(decision)}
    )
    logger.info("%s", summary)
    resolve_model(None, project)  # Caches the champion, so that `dertrust score` need not ask.


def _outcomes(about: About, champion: Bundle, held: Tuning, fitted: Tuning) -> list[Outcome]:
    network, pairs = TrustNetwork(champion.trust_folder), []
    for group in group_folders():
        history = read_history(group)
        backtest = Backtest(history, about.judged_from, network, held, about.settings.trials)
        theirs = backtest.run(held)
        pairs.append((theirs, theirs if fitted == held else backtest.run(fitted)))
        logger.info("%s: %d losses were put in", group.name, theirs.losses.height)
    return [Outcome.joined(side) for side in zip(*pairs, strict=True)]


def _why_no_challenge(about: About, held: Tuning, fitted: Tuning) -> str | None:
    if not about.split.can_fit:
        return f"nothing was fitted: that takes {LEAST_FIT_DAYS} days, and later ones to judge it"
    if fitted == held:
        return "the fit found no better settings than it has"
    if about.is_sample:
        return "settings that were fitted to made-up DERs must not score real ones"
    return None


def _log_tables(sides: dict[str, Outcome]) -> None:
    by_size = (each.by_size().with_columns(settings=pl.lit(side)) for side, each in sides.items())
    log_table(pl.concat(by_size), "detection_by_size")
    unexplained = sides["champion"].unexplained.sort("day", "der_id")
    log_table(unexplained.with_columns(pl.col("day").cast(pl.String)), "unexplained_incidents")
