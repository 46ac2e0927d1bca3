"""Train a reader, and write it into a bundle beside the shipped trust network. Run by hand.

This is how the shipped reader is made. It needs neither DVC nor MLflow, so it runs on any machine.
"""

import logging
from pathlib import Path

import polars as pl

from dertrust.bundle import SHIPPED_BUNDLE, open_bundle, write_bundle
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.platform.stages.generate_documents import DocumentSettings, document_splits
from dertrust.platform.stages.generate_units import fleet_logs, paper_logs
from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import CHECKPOINTS, MODELS, emptied
from dertrust.synthetic.documents import with_spans

logger = logging.getLogger(__name__)

# From random weights, for a GPU; and from another bundle's reader, for an hour of one CPU core.
FROM_RANDOM = (
    DocumentSettings(seed=0, train=300_000, calibration=5000, test=3000),
    ReaderSettings(
        steps=5000,
        tokens_a_batch=24_576,
        learning_rate=0.004,
        dropout=0.15,
        word_noise=0.06,
        own_rows=4000,
    ),
)
FROM_BUNDLE = (
    DocumentSettings(seed=0, train=90_000, calibration=4000, test=500),
    ReaderSettings(
        steps=10_000,
        tokens_a_batch=4096,
        learning_rate=0.003,
        muon_rate=0.007,
        dropout=0.12,
        word_noise=0.06,
        own_rows=3600,
        hold=0,
    ),
)


def run(folder: str = str(SHIPPED_BUNDLE), start: str | None = None) -> None:
    sizes, settings = FROM_BUNDLE if start else FROM_RANDOM
    begun = open_bundle(Path(start)) if start else None
    splits, rng = document_splits(sizes), generator(sizes.seed, "unit logs")
    # About one document in a hundred of each, over their four cases and two formats.
    logs = map(
        with_spans, (paper_logs(sizes.train // 400, rng), fleet_logs(sizes.train // 200, rng))
    )
    train = pl.concat(part.select("text", "spans") for part in (splits["train"], *logs))
    reader = emptied(MODELS / "new reader")
    result = train_reader(
        train,
        splits["calibration"],
        settings,
        reader,
        begun.reader_folder if begun else None,
        CHECKPOINTS / "new reader.pt",
    )
    shipped = open_bundle()
    made = {"documents": dict(sizes), "start": begun and begun.version, "settings": dict(settings)}
    provenance = {**shipped.provenance, "reader": made | {"held_out": result.metrics}}
    bundle = write_bundle(Path(folder), reader, shipped.trust_folder, provenance)
    logger.info("Wrote %s to %s: %s", bundle.version, folder, result.metrics)
