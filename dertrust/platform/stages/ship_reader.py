"""Train on from the reader of the bundle `start`, and write a bundle to `folder`. Run by hand.

`make reader` makes the shipped reader so. It needs neither DVC nor MLflow.
"""

import logging
from pathlib import Path

import polars as pl

from dertrust.bundle import open_bundle, write_bundle
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.platform.stages.generate_documents import DocumentSettings, document_splits
from dertrust.platform.stages.generate_units import fleet_logs, paper_logs
from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import CHECKPOINTS, MODELS, emptied
from dertrust.synthetic.documents import with_spans

logger = logging.getLogger(__name__)

DOCUMENTS = DocumentSettings(seed=0, train=90_000, calibration=4000, test=500)
RECIPE = ReaderSettings(
    steps=10_000,
    tokens_a_batch=4096,
    learning_rate=0.003,
    muon_rate=0.007,
    dropout=0.12,
    word_noise=0.06,
    own_rows=3600,
    hold=0,
)


def run(folder: str, start: str) -> None:
    begun = open_bundle(Path(start))
    splits, rng = document_splits(DOCUMENTS), generator(DOCUMENTS.seed, "unit logs")
    # About one document in a hundred of each, over their four cases and two formats.
    logs = map(
        with_spans,
        (paper_logs(DOCUMENTS.train // 400, rng), fleet_logs(DOCUMENTS.train // 200, rng)),
    )
    train = pl.concat(part.select("text", "spans") for part in (splits["train"], *logs))
    reader = emptied(MODELS / "new reader")
    result = train_reader(
        train,
        splits["calibration"],
        RECIPE,
        reader,
        begun.reader_folder,
        CHECKPOINTS / "new reader.pt",
    )
    shipped = open_bundle()
    made = {"documents": dict(DOCUMENTS), "start": begun.version, "settings": dict(RECIPE)}
    provenance = {**shipped.provenance, "reader": made | {"held_out": result.metrics}}
    bundle = write_bundle(Path(folder), reader, shipped.trust_folder, provenance)
    logger.info("Wrote %s to %s: %s", bundle.version, folder, result.metrics)
