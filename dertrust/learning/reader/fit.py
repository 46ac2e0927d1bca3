"""Trains a reader, from a bundle or from random weights, and writes its folder."""

from pathlib import Path

import polars as pl
import torch

from dertrust.bundle import open_bundle
from dertrust.learning.reader import files as reader_files
from dertrust.learning.reader.calibration import calibrate
from dertrust.learning.reader.examples import examples_of
from dertrust.learning.reader.loop import fit
from dertrust.learning.reader.network import ReaderNetwork
from dertrust.learning.reader.settings import ReaderSettings
from dertrust.learning.result import TrainingResult
from dertrust.readers.text.accuracy import field_accuracy
from dertrust.readers.text.choosing import Calibration
from dertrust.readers.text.reading import Reader
from dertrust.readers.text.vocabulary import Vocabulary

__all__ = ["ReaderSettings", "train_reader"]


def train_reader(
    train: pl.DataFrame,
    calibration: pl.DataFrame,
    settings: ReaderSettings,
    out_folder: Path,
    start_from: Path | None = None,
    checkpoint: Path | None = None,
) -> TrainingResult:
    """`train` has `text` and `spans`, `calibration` has `text` and the true quantities.

    `start_from` is a bundle's reader folder. A killed training resumes from `checkpoint`.
    """
    torch.manual_seed(settings.seed)
    if start_from or settings.embeddings == "random":
        vocabulary = Vocabulary.load(start_from or open_bundle().reader_folder)
    else:
        vocabulary = reader_files.gpt2_vocabulary()
    examples = examples_of(train, vocabulary)
    if start_from:
        network, blocks = reader_files.load_network(start_from, settings.dropout)
    else:
        embeddings = (
            reader_files.gpt2_embeddings()
            if settings.embeddings == "gpt2"
            else torch.randn(len(vocabulary.pieces), reader_files.EMBEDDING_WIDTH)
        )
        blocks = settings.blocks
        tables = reader_files.fixed_table(embeddings), reader_files.own_rows(examples, vocabulary)
        network = ReaderNetwork(*tables, settings.width, blocks, settings.dropout)

    curve = fit(network, examples, settings, checkpoint, fine_tuning=bool(start_from))

    out_folder.mkdir(parents=True, exist_ok=True)
    vocabulary.save(out_folder)
    reader_files.save_network(network, blocks, out_folder)
    start = Calibration.load(start_from) if start_from else None
    fitted = calibrate(out_folder, calibration, settings.most_wrong, start)
    fitted.save(out_folder)
    accuracy = field_accuracy(
        Reader(out_folder).read(calibration.select("text"), "slm"), calibration
    )
    if checkpoint:
        checkpoint.unlink()
    metrics = {f"calibration_{name}": share for name, share in accuracy.items()}
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return TrainingResult(
        {"loss": curve}, metrics | {"threshold": fitted.threshold, "trained_parameters": parameters}
    )
