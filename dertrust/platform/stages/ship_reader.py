"""Train on from the reader of the bundle `start`, and write a bundle to `folder`. Run by hand.

`make reader` makes the shipped reader so. It needs neither DVC nor MLflow.
"""

import logging
from functools import partial
from pathlib import Path

import polars as pl

from dertrust.bundle import Bundle, open_bundle, write_bundle
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.platform.stages.generate_documents import DocumentSettings, document_splits
from dertrust.platform.stages.generate_units import fleet_logs, paper_logs
from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import CHECKPOINTS, MODELS, emptied
from dertrust.synthetic.documents import with_spans

logger = logging.getLogger(__name__)

Round = tuple[DocumentSettings, ReaderSettings]
_settings = partial(ReaderSettings, dropout=0.12, word_noise=0.06, hold=0)
# The later rounds add very short texts, of which the first leaves the reader unsure.
ROUNDS: tuple[Round, ...] = (
    (
        DocumentSettings(seed=0, train=90_000, calibration=4000, test=500),
        _settings(
            steps=10_000,
            tokens_a_batch=4096,
            learning_rate=0.003,
            muon_rate=0.007,
            own_rows=3600,
        ),
    ),
    (
        DocumentSettings(seed=1, train=20_000, calibration=3000, test=100, short_share=0.5),
        _settings(
            steps=1000,
            tokens_a_batch=2048,
            learning_rate=0.0006,
            muon_rate=0.001,
            own_rows=1000,
        ),
    ),
    (
        DocumentSettings(seed=2, train=60_000, calibration=4000, test=100, short_share=0.2),
        _settings(
            steps=5000,
            tokens_a_batch=4096,
            learning_rate=0.0018,
            muon_rate=0.004,
            own_rows=1000,
        ),
    ),
    (
        DocumentSettings(seed=3, train=80_000, calibration=4000, test=100, short_share=0.2),
        _settings(
            steps=6000,
            tokens_a_batch=4096,
            learning_rate=0.0015,
            muon_rate=0.0035,
            own_rows=3600,
        ),
    ),
)


def run(folder: str, start: str) -> None:
    bundle = open_bundle(Path(start))
    for sizes, settings in ROUNDS:
        bundle = trained(bundle, sizes, settings, Path(folder))


def trained(start: Bundle, sizes: DocumentSettings, settings: ReaderSettings, out: Path) -> Bundle:
    splits, rng = document_splits(sizes), generator(sizes.seed, "unit logs")
    # About one document in a hundred of each, over their four cases and two formats.
    logs = map(
        with_spans, (paper_logs(sizes.train // 400, rng), fleet_logs(sizes.train // 200, rng))
    )
    train = pl.concat(part.select("text", "spans") for part in (splits["train"], *logs))
    reader, checkpoint = emptied(MODELS / "new reader"), CHECKPOINTS / "new reader.pt"
    result = train_reader(
        train, splits["calibration"], settings, reader, start.reader_folder, checkpoint
    )
    shipped = open_bundle()
    made = {"documents": dict(sizes), "start": start.version, "settings": dict(settings)}
    provenance = {**shipped.provenance, "reader": made | {"held_out": result.metrics}}
    bundle = write_bundle(out, reader, shipped.trust_folder, provenance)
    logger.info("Wrote %s to %s: %s", bundle.version, out, result.metrics)
    return bundle
