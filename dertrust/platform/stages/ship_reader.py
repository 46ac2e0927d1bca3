"""Train a reader from random weights, and write it into a bundle beside the shipped trust network.

This is how the shipped reader is made. It takes the `paper` profile's recipe, whatever profile is
chosen, and needs neither DVC nor MLflow, so that it runs on any machine with a GPU.
"""

import logging
from pathlib import Path

import polars as pl
import yaml

from dertrust.bundle import SHIPPED_BUNDLE, open_bundle, write_bundle
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.platform.stages.generate_documents import DocumentSettings, document_splits
from dertrust.platform.stages.generate_units import fleet_logs, paper_logs
from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import CHECKPOINTS, MODELS, PARAMS_FILE, emptied
from dertrust.synthetic.documents import with_spans

logger = logging.getLogger(__name__)


def run(folder: str = str(SHIPPED_BUNDLE)) -> None:
    recipe = yaml.safe_load(PARAMS_FILE.read_bytes())["paper"]
    sizes = DocumentSettings.model_validate(recipe["documents"])
    settings = ReaderSettings.model_validate(recipe["reader"]["fit"])
    splits, count = document_splits(sizes), recipe["reader"]["unit_logs"]
    # Each gives `count` logs, over four cases and two formats.
    rng = generator(sizes.seed, "unit logs")
    logs = map(with_spans, (paper_logs(count // 4, rng), fleet_logs(count // 2, rng)))
    train = pl.concat(part.select("text", "spans") for part in (splits["train"], *logs))
    reader = emptied(MODELS / "new reader")
    result = train_reader(
        train, splits["calibration"], settings, reader, checkpoint=CHECKPOINTS / "new reader.pt"
    )
    shipped = open_bundle()
    made = {"documents": dict(sizes), "unit_logs": count, "settings": dict(settings)}
    provenance = {**shipped.provenance, "reader": made | {"held_out": result.metrics}}
    bundle = write_bundle(Path(folder), reader, shipped.trust_folder, provenance)
    logger.info("Wrote %s to %s: %s", bundle.version, folder, result.metrics)
