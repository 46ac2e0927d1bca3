"""Fit a tuning to the earlier months of the snapshot. It never sees those that will judge it."""

import logging

import mlflow
import polars as pl

from dertrust.bundle import open_bundle
from dertrust.learning.fleet.fit import fit_tuning
from dertrust.platform.stages.fleet.files import (
    FITTED,
    describe_run,
    fleet_run,
    group_folders,
    log_table,
    read_about,
    read_history,
)
from dertrust.platform.stages.workspace import emptied
from dertrust.trust.network import TrustNetwork

logger = logging.getLogger(__name__)


def run() -> None:
    about = read_about()
    emptied(FITTED)
    if not about.split.can_fit:
        logger.info("The history is too short to fit anything to.")
        return
    # One group of a large fleet is enough to choose four numbers. All of them judge the choice.
    groups = (read_history(group).before(about.judged_from) for group in group_folders())
    history = max(groups, key=lambda group: group.records.height)
    with fleet_run("fit", about):
        network = TrustNetwork(open_bundle().trust_folder)
        tuning, tried = fit_tuning(history, network, about.settings.false_incidents)
        tuning.save(FITTED)
        mlflow.log_params({f"fitted.{name}": value for name, value in tuning._asdict().items()})
        log_table(tried.with_columns(pl.col(pl.Float64).round(4)), "tried")
        summary = f"Fitted to {about.subject} before {about.judged_from}: {tuning}."
        describe_run(f"{summary} The table `tried.json` has every candidate, on those months.")
    logger.info("%s", summary)
