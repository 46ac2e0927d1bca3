"""Put the two trained models into a bundle, and measure it on each slice of the test data."""

import json
import logging
from typing import Any

import mlflow
from pydantic import PositiveInt

from dertrust.bundle import write_bundle
from dertrust.platform.registry.gate import DATA_SETS, Slices, figures_of, flat, measure, sliced
from dertrust.platform.stages.tracking import tracked_run
from dertrust.platform.stages.workspace import (
    CORRECTIONS_FILE,
    EVALUATION_FILE,
    MODELS,
    RESULTS,
    SCORES_FILE,
    emptied,
    read_split,
    section,
    split_file,
    write_json,
)
from dertrust.settings import Settings

logger = logging.getLogger(__name__)

TEST_FILES = [split_file(name, "test") for name in DATA_SETS]


class EvaluationSettings(Settings):
    documents_per_slice: PositiveInt


def run() -> None:
    reader, trust = MODELS / "reader", MODELS / "trust"
    provenance: dict[str, Any] = {name: _training_record(name) for name in ("reader", "trust")}
    provenance["corrections"] = json.loads(CORRECTIONS_FILE.read_bytes())
    bundle = write_bundle(emptied(MODELS / "bundle"), reader, trust, provenance)
    settings = section("evaluation", EvaluationSettings)
    tags = {"bundle": bundle.version}
    about = f"The bundle {bundle.version} on each slice of the test data, read with no lookup."
    with tracked_run("training", "evaluation", settings, TEST_FILES, tags, about):
        scores = measure(bundle, held_out_slices())
        figures = figures_of(scores)
        mlflow.log_metrics(flat(figures))
    scores.write_parquet(SCORES_FILE)
    write_json(EVALUATION_FILE, figures)
    for name, row in figures.items():
        logger.info("%s: %s", name, ", ".join(f"{key} {value:.4f}" for key, value in row.items()))


def held_out_slices() -> Slices:
    largest = section("evaluation", EvaluationSettings).documents_per_slice
    return sliced({name: read_split(name, "test") for name in DATA_SETS}, largest)


def _training_record(model: str) -> dict[str, Any]:
    return {
        name: json.loads((RESULTS / model / f"{name}.json").read_bytes())
        for name in ("origin", "metrics")
    }
