"""Register the new bundle as the challenger, and promote it if it passes the gate."""

import logging
from dataclasses import asdict

import mlflow
import polars as pl

from dertrust.bundle import open_bundle
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.connection import DESCRIPTION
from dertrust.platform.registry.gate import GateSettings
from dertrust.platform.registry.promotion import EXPERIMENT, challenge, ensure_champion
from dertrust.platform.registry.resolve import resolve_model
from dertrust.platform.stages.evaluate import TEST_FILES, held_out_slices
from dertrust.platform.stages.tracking import tracked_run
from dertrust.platform.stages.workspace import (
    DECISION_FILE,
    MODELS,
    SCORES_FILE,
    section,
    write_json,
)

logger = logging.getLogger(__name__)


def run() -> None:
    project, gate = Project.current(), section("gate", GateSettings)
    bundle, scores = open_bundle(MODELS / "bundle"), pl.read_parquet(SCORES_FILE)
    champion = ensure_champion(project)
    with tracked_run(EXPERIMENT, bundle.version, gate, TEST_FILES, {"bundle": bundle.version}):
        decision = challenge(project, champion, bundle, scores, held_out_slices(), gate)
        if not decision.checks:
            mlflow.set_tag(DESCRIPTION, str(decision))
    write_json(DECISION_FILE, {"summary": str(decision), **asdict(decision)})
    logger.info("%s", decision)
    resolve_model(None, project)  # Caches the champion, so that `dertrust score` need not ask.
