"""Trains a reader, from a bundle or from random weights, and fits when it abstains."""

import copy
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
import torch
from pydantic import Field
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from dertrust.bundle import open_bundle
from dertrust.core.quantities import FIGURE_MARKS, QUANTITY_NAMES
from dertrust.learning.checkpoint import Checkpoint
from dertrust.learning.device import Accelerator
from dertrust.learning.muon import Muon
from dertrust.learning.reader.examples import (
    IGNORED,
    Batch,
    Example,
    as_batch,
    batches,
    examples_of,
)
from dertrust.learning.reader.network import (
    Block,
    ReaderNetwork,
    fixed_table,
    gpt2_embeddings,
    gpt2_vocabulary,
    load_network,
    own_rows,
    save_network,
    stored_table,
)
from dertrust.learning.result import Curves, TrainingResult
from dertrust.readers.text.accuracy import agrees, field_accuracy
from dertrust.readers.text.choosing import FEATURES, QUANTITY, Calibration, candidates
from dertrust.readers.text.model import FLAG_LOGITS, MARK_LOGITS, UNIT_LOGITS
from dertrust.readers.text.reading import Reader
from dertrust.readers.text.vocabulary import Vocabulary
from dertrust.settings import Settings

_STEPS_A_REPORT, _TOKENS_A_FIGURE = 100, 10
_VALIDATION_DOCUMENTS, _VALIDATION_BATCH = 96, 8
# A corrected figure must be learnt against the pull of `_drift`.
_CORRECTION_WEIGHT = 10.0
_log = logging.getLogger(__name__)

# However good the held-out figures, a value that is nearly a toss-up is never given.
_LOWEST_THRESHOLD = 0.75
# A reader that just meets `most_wrong` on one draw of documents exceeds it on about every other.
# Without this room, a fine-tune that misreads no more than its start would abstain more.
_SAMPLING_ROOM = 1.5


class ReaderSettings(Settings):
    seed: int = 0
    steps: int = Field(default=300, gt=0)
    tokens_a_batch: int = Field(default=1024, ge=512)
    learning_rate: float = Field(default=3e-4, gt=0)
    # With this rate, the blocks' matrices are trained by Muon instead of AdamW.
    muon_rate: float | None = Field(default=None, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    word_noise: float = Field(default=0.03, ge=0, lt=1)
    # The share of the held-out documents' fields that may be wrong. It sets when to abstain.
    most_wrong: float = Field(default=0.005, gt=0, lt=1)
    # How firmly a reader that starts from a bundle is held to that bundle's readings. At 0 it is
    # trained anew: it also gets `own_rows` and a calibration of its own.
    hold: float = Field(default=0.1, ge=0)

    # These shape a new network. One that starts from a bundle keeps that bundle's shape.
    width: int = Field(default=128, gt=0, multiple_of=8)
    blocks: tuple[Block, ...] = ("recurrent", "attention", "recurrent", "attention")
    # The shipped reader's are GPT-2's, which training never changes. Taking them needs no download.
    embeddings: Literal["shipped", "gpt2"] = "shipped"
    # So many of the commonest tokens get a trained embedding too.
    own_rows: int = Field(default=1200, gt=0)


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
    shipped, held_to = open_bundle().reader_folder, start_from if settings.hold else None
    if start_from or settings.embeddings == "shipped":
        vocabulary = Vocabulary.load(start_from or shipped)
    else:
        vocabulary = gpt2_vocabulary()
    examples = examples_of(train, vocabulary)
    if start_from:
        network, blocks = load_network(start_from, settings.dropout)
        if not settings.hold:
            network.add_own_rows(own_rows(examples, vocabulary, settings.own_rows) > 0)
    else:
        is_shipped = settings.embeddings == "shipped"
        fixed = stored_table(shipped) if is_shipped else fixed_table(gpt2_embeddings())
        own, blocks = own_rows(examples, vocabulary, settings.own_rows), settings.blocks
        network = ReaderNetwork(fixed, own, settings.width, blocks, settings.dropout)

    # Documents without spans give no validation curve.
    labelled = calibration.head(_VALIDATION_DOCUMENTS if "spans" in calibration else 0)
    guide = copy.deepcopy(network) if held_to else None
    curves = fit(network, examples, settings, checkpoint, guide, examples_of(labelled, vocabulary))

    out_folder.mkdir(parents=True, exist_ok=True)
    vocabulary.save(out_folder)
    save_network(network, blocks, out_folder)
    start = Calibration.load(held_to) if held_to else None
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
        curves, metrics | {"threshold": fitted.threshold, "trained_parameters": parameters}
    )


def fit(
    network: nn.Module,
    examples: list[Example],
    settings: ReaderSettings,
    checkpoint_file: Path | None = None,
    guide: nn.Module | None = None,
    validation: Sequence[Example] = (),
) -> Curves:
    """Train in place, and return the loss curves. The readings are held near those of `guide`."""
    accelerator = Accelerator.best()
    network.to(accelerator.device).train()
    if guide is not None:
        guide.to(accelerator.device).requires_grad_(False)
    # Tiny gradients in the recurrent layers would otherwise slow a CPU severalfold.
    torch.set_flush_denormal(True)
    optimizers = _optimizers(network, settings)
    scaler = accelerator.scaler()
    data, saved = (example.tobytes() for example in examples), None
    if checkpoint_file:
        checkpoint = Checkpoint(
            checkpoint_file, repr(settings), data, network, [*optimizers, scaler]
        )
        saved = checkpoint.resume()
    done: int = saved["done"] if saved else 0
    curves: Curves = saved["curves"] if saved else {"loss": {}}

    def validate(step: int) -> None:
        if validation:
            loss = _validation_loss(network, validation, accelerator)
            curves.setdefault("validation_loss", {})[step] = loss

    if not saved:
        validate(0)

    stream = batches(examples, settings.tokens_a_batch, np.random.default_rng(settings.seed))
    losses = []
    for step, members in enumerate(islice(stream, done, settings.steps), start=done + 1):
        # Seeding each step gives a resumed training the same noise.
        torch.manual_seed(settings.seed + step)
        seed = int(torch.randint(1 << 62, ()))
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * _rate(step / settings.steps)
        batch = as_batch(members, settings.word_noise, len(network.get_buffer("fixed")))
        batch = Batch(*(part.to(accelerator.device) for part in batch))
        with accelerator.autocast():
            logits = _logits(network, batch, seed)
            loss = loss_of(logits, batch)
            if guide is not None:
                loss = loss + settings.hold * _drift(logits, _logits(guide, batch, seed), batch)
        network.zero_grad()
        torch.autograd.backward(scaler.scale(loss))
        for optimizer in optimizers:
            scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
        if step % _STEPS_A_REPORT == 0 or step == settings.steps:
            curves["loss"][step] = float(np.mean(losses))
            validate(step)
            losses.clear()
            _log.info(
                "reader: step %d of %d, loss %.4f", step, settings.steps, curves["loss"][step]
            )
            if checkpoint_file:
                checkpoint.save(done=step, curves=curves)
    return curves


def _optimizers(network: nn.Module, settings: ReaderSettings) -> list[torch.optim.Optimizer]:
    matrices, others, vectors = list[Tensor](), list[Tensor](), list[Tensor]()
    for name, weights in network.named_parameters():
        if settings.muon_rate and weights.ndim == 2 and name.startswith("layers."):
            matrices.append(weights)
        else:
            (others if weights.ndim > 1 else vectors).append(weights)
    groups = [{"params": others, "weight_decay": 0.1}, {"params": vectors, "weight_decay": 0.0}]
    adam = torch.optim.AdamW(groups, settings.learning_rate, betas=(0.9, 0.98), fused=True)
    return [adam, Muon(matrices, settings.muon_rate, 0.03)] if settings.muon_rate else [adam]


@torch.no_grad()
def _validation_loss(
    network: nn.Module, examples: Sequence[Example], accelerator: Accelerator
) -> float:
    """The loss with no dropout, word noise or pull towards a guide, so it lies below training's."""
    network.eval()
    losses = []
    # The network has no mask, so a batch holds examples of nearly one length.
    by_length = sorted(examples, key=lambda example: example.shape[1])
    for members in batched(by_length, _VALIDATION_BATCH, strict=False):
        batch = as_batch(list(members), 0.0, len(network.get_buffer("fixed")))
        batch = Batch(*(part.to(accelerator.device) for part in batch))
        with accelerator.autocast():
            losses.append(loss_of(network(batch.tokens).float(), batch).item())
    network.train()
    return float(np.mean(losses))


def loss_of(logits: Tensor, batch: Batch) -> Tensor:
    """The loss per figure: of its marks, unit and flags, and with less weight of words' flags."""
    is_figure, is_corrected = batch.mark_bits != IGNORED, batch.corrected == 1
    is_wanted = batch.mark_bits > 0
    # A correction tells only the quantities and their units.
    told = [*[True] * len(QUANTITY_NAMES), *[False] * (len(FIGURE_MARKS) - len(QUANTITY_NAMES))]
    is_told = torch.tensor(told, device=logits.device) | ~is_corrected[..., None]
    marks = (_bit_losses(logits[..., MARK_LOGITS], batch.mark_bits) * is_told).sum(dim=-1)
    units = functional.cross_entropy(
        logits[..., UNIT_LOGITS].transpose(1, 2),
        batch.units,
        ignore_index=IGNORED,
        reduction="none",
    )
    name, fault, running, unitless = _bit_losses(logits[..., FLAG_LOGITS], batch.flag_bits).unbind(
        -1
    )
    of_figures = marks * is_figure + 0.5 * (units + unitless * is_wanted)
    of_words = (0.2 * name + 0.5 * fault + 0.5 * running * is_wanted) * (batch.corrected == 0)
    weights = torch.where(is_corrected, _CORRECTION_WEIGHT, 1.0)
    return (of_figures * weights + of_words).sum() / _usual_figures(batch)


def _usual_figures(batch: Batch) -> float:
    """How many figures a batch of this size usually has, which is what the loss is divided by.

    The true count would give too little weight to a payload's one wanted figure among hundreds.
    """
    return batch.tokens.numel() / _TOKENS_A_FIGURE


def _bit_losses(logits: Tensor, bits: Tensor) -> Tensor:
    wanted = (bits[..., None] >> torch.arange(logits.shape[-1], device=logits.device)) & 1
    return functional.binary_cross_entropy_with_logits(logits, wanted.float(), reduction="none")


def _drift(logits: Tensor, before: Tensor, batch: Batch) -> Tensor:
    """How far the logits of values have moved from `before`, outside the corrected documents.

    Without this loss, learning a new layout costs accuracy on all other wording.
    """
    held = (batch.mark_bits != IGNORED) & (batch.corrected == 0)
    return (logits - before)[held].square().sum() / _usual_figures(batch)


def _logits(network: nn.Module, batch: Batch, seed: int) -> Tensor:
    """Two networks that are given one seed get the same dropout, so only their weights differ."""
    torch.manual_seed(seed)
    logits: Tensor = network(batch.tokens).float()
    return logits


def _rate(progress: float) -> float:
    """A short warm-up, then half a cosine down to nearly nothing."""
    return min(progress / 0.03, 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)


def calibrate(
    folder: Path, documents: pl.DataFrame, most_wrong: float, start: Calibration | None = None
) -> Calibration:
    """The lowest threshold at which at most `most_wrong` of the documents' fields are wrong.

    A fine-tuned reader keeps the calibration of its `start`, whose threshold can only rise. A new
    fit would spend the whole of `most_wrong`, and so misread more than the reader that it began as.
    """
    records, mentions = Reader(folder).mentions(documents["text"], "slm")
    # A document has one set of true figures, so one of several records cannot be judged.
    alone = records.filter(pl.col("document").is_unique())
    found = candidates(mentions.join(alone, on="record", how="semi"))
    truth = (
        documents.select(QUANTITY_NAMES)
        .with_row_index("document")
        .unpivot(index="document", variable_name="quantity", value_name="truth")
        .cast({"quantity": QUANTITY})
    )
    found = found.filter(pl.col("flaw").is_null()).join(truth, on=("document", "quantity"))
    found = found.with_columns(right=agrees(pl.col("value"), pl.col("truth")))
    fitted = start or _fitted(found)
    wrong = found.filter(~pl.col("right")).select(fitted.confidence()).to_series().sort()[::-1]
    allowed = int(most_wrong * truth.height * (_SAMPLING_ROOM if start else 1))
    threshold = wrong[allowed] + 1e-4 if len(wrong) > allowed else 0.0
    return replace(fitted, threshold=round(max(threshold, fitted.threshold), 4))


def _fitted(found: pl.DataFrame) -> Calibration:
    features = found.select(pl.col(FEATURES).cast(pl.Float64)).to_numpy()
    # Two made-up rows keep the fit defined when the reader makes no mistake, or nothing else.
    prior = np.zeros((2, len(FEATURES)))
    prior[:, FEATURES.index("logit")] = (-2.0, 12.0)
    fitted = LogisticRegression(max_iter=1000).fit(
        np.vstack([features, prior]), np.append(found["right"], [False, True])
    )
    weights = dict(zip(FEATURES, fitted.coef_[0].round(4).tolist(), strict=True))
    return Calibration(weights, round(float(fitted.intercept_[0]), 4), _LOWEST_THRESHOLD)
