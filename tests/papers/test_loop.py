import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import torch
from torch import nn

from dertrust.learning.device import Accelerator
from dertrust.learning.muon import Muon
from dertrust.papers.loop import Training
from dertrust.papers.recipes import Schedule

LOGS = pl.DataFrame({"text": [str(number / 50) for number in range(50)]})
STEPS = 30


def train(checkpoint, before_step=lambda step: None, logs=LOGS, **settings):
    """Fit a small network with dropout and both optimisers; give its weights and the steps run."""
    schedule = Schedule(
        case="solar-json", logs=50, epochs=3, batch_size=4, checkpoint_seconds=0, **settings
    )
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(1, 8, bias=False), nn.Dropout(0.2), nn.Linear(8, 1))
    steps = []

    def loss(batch, _done):
        if model.training:
            before_step(training.progress.step)
            steps.append(training.progress.step)
        values = batch.select("text").cast(pl.Float32).to_torch()
        # Validation wants the opposite, so that it gets worse as training goes on.
        return ((model(values) - (9 if model.training else -9)) ** 2).mean()

    optimisers = [Muon([model[0].weight], 0.01), torch.optim.Adam(model[2].parameters(), 0.01)]
    cpu = Accelerator(torch.device("cpu"), None)
    training = Training(model, optimisers, loss, schedule, cpu)
    training.run(logs, checkpoint)
    return model, steps, training.progress


def test_a_killed_training_resumes_and_ends_with_the_same_weights(tmp_path):
    killed = subprocess.run([sys.executable, __file__, tmp_path / "killed.pt"], check=False)
    assert killed.returncode == -signal.SIGKILL

    resumed, steps, progress = train(tmp_path / "killed.pt")
    undisturbed, _, _ = train(tmp_path / "undisturbed.pt")
    assert steps == list(range(13, STEPS))
    assert progress.logs_seen == 3 * 40
    torch.testing.assert_close(resumed.state_dict(), undisturbed.state_dict(), atol=0, rtol=0)


def test_the_checkpoint_of_other_settings_or_labels_is_not_resumed(tmp_path):
    train(tmp_path / "checkpoint.pt")
    assert train(tmp_path / "checkpoint.pt")[1] == []
    assert train(tmp_path / "checkpoint.pt", seed=1)[1] == list(range(STEPS))
    relabelled = LOGS.with_columns(label=1.0)
    assert train(tmp_path / "checkpoint.pt", logs=relabelled, seed=1)[1] == list(range(STEPS))


def test_early_stopping_keeps_the_best_weights(tmp_path):
    model, steps, progress = train(tmp_path / "checkpoint.pt", patience=2, validations_per_epoch=5)
    assert len(steps) == 6
    assert list(progress.curves()["validation_loss"]) == [2, 4, 6]
    assert list(progress.curves()["train_loss"]) == [1, 2, 3, 4, 5, 6]
    loss = ((model(LOGS[-10:].cast(pl.Float32).to_torch()) + 9) ** 2).mean()
    torch.testing.assert_close(loss.item(), progress.validation_losses[0], atol=1e-3, rtol=0)


if __name__ == "__main__":
    train(Path(sys.argv[1]), lambda step: step == 13 and os.kill(os.getpid(), signal.SIGKILL))
