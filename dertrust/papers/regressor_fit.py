"""Trains a regressor, by the papers' recipe or with shortcuts that make minutes of CPU enough."""

from pathlib import Path

import polars as pl
import torch
from torch import Tensor, nn

from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.device import Accelerator
from dertrust.learning.gpt2 import gpt2_encoding, gpt2_ranks
from dertrust.learning.muon import Muon
from dertrust.papers.hub import UnreachableError
from dertrust.papers.loop import Progress, Training
from dertrust.papers.recipes import RegressorSettings, Shortcuts, training_logs
from dertrust.papers.regressor import Regressor, answer_loss
from dertrust.papers.shortcuts import Guide, give_head_start
from dertrust.papers.transformer import LogTransformer, padded


def train_regressor(
    paper_logs: pl.DataFrame,
    settings: RegressorSettings,
    out_folder: Path,
    checkpoint: Path,
) -> Progress:
    logs = training_logs(paper_logs, settings.case, settings.logs)
    try:
        ranks = gpt2_ranks()
    except OSError as error:
        raise UnreachableError(f"the GPT-2 tokenizer is not on this machine: {error}") from error
    accelerator = Accelerator.best()
    # Saturated attention yields denormal numbers, which stall a CPU.
    torch.set_flush_denormal(True)
    torch.manual_seed(settings.seed)
    model = _initial_model(settings, logs).to(accelerator.device)
    loss = _Loss(model, logs, settings.shortcuts)
    training = Training(model, _optimisers(model, settings), loss, settings, accelerator)
    progress = training.run(logs, checkpoint)
    Regressor(model, ranks).save(out_folder)
    return progress


def _targets(logs: pl.DataFrame) -> Tensor:
    return logs.select(METRIC_NAMES).to_torch(dtype=pl.Float32)


def _variance(logs: pl.DataFrame, shortcuts: Shortcuts) -> Tensor:
    if shortcuts.within_class:
        metrics = pl.col(METRIC_NAMES)
        logs = logs.with_columns(metrics - metrics.mean().over("condition"))
    return _targets(logs).var(dim=0)


def _initial_model(settings: RegressorSettings, logs: pl.DataFrame) -> LogTransformer:
    model = LogTransformer(settings.variant, settings.dropout)
    if settings.shortcuts:
        give_head_start(model)
        model.tokens.requires_grad_(False)
        model.positions.requires_grad_(False)
        if not model.writes_text:
            model.head.bias.data = _targets(logs).mean(dim=0).logit()
    return model


def _optimisers(model: LogTransformer, settings: RegressorSettings) -> list[torch.optim.Optimizer]:
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    if not settings.shortcuts:
        return [torch.optim.AdamW(trained, settings.learning_rate, fused=True)]
    matrices = [weights for weights in model.blocks.parameters() if weights.ndim == 2]
    others = [weights for weights in trained if not any(weights is m for m in matrices)]
    return [
        torch.optim.Adam(others, settings.learning_rate, betas=(0.9, 0.98), fused=True),
        Muon(matrices, settings.shortcuts.muon_learning_rate),
    ]


class _Loss:
    def __init__(
        self, model: LogTransformer, logs: pl.DataFrame, shortcuts: Shortcuts | None
    ) -> None:
        self.model, self.device = model, model.head.weight.device
        self.shallow_share = shortcuts.shallow_share if shortcuts else 0.0
        self.guide_weight = shortcuts.guide_weight if shortcuts else 0.0
        self.variance = _variance(logs, shortcuts).to(self.device) if shortcuts else 1.0
        self.guide = Guide(logs)

    def __call__(self, batch: pl.DataFrame, done: float) -> Tensor:
        sequences = [gpt2_encoding().encode_ordinary(text) for text in batch["text"]]
        first_states: list[Tensor] = []

        def keep(_block: nn.Module, _inputs: object, states: Tensor) -> None:
            first_states.append(states)

        with self.model.blocks[0].register_forward_hook(keep):
            loss = self._error(sequences, _targets(batch).to(self.device), done)
        if weight := self.guide_weight * (1 - done):
            loss = loss + weight * self.guide.loss(first_states[0], batch, sequences)
        return loss

    def _error(self, sequences: list[list[int]], targets: Tensor, done: float) -> Tensor:
        shallow = done < self.shallow_share
        if self.model.writes_text:
            return answer_loss(self.model, sequences, targets, shallow)
        predicted: Tensor = self.model(*padded(sequences, self.device), shallow)
        return ((predicted - targets) ** 2 / self.variance).mean()
