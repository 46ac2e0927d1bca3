import pytest
import torch
from torch import nn

from dertrust.learning.checkpoint import Checkpoint


def opened(path, settings="steps=3", data=(b"text", b"label"), seed=0):
    torch.manual_seed(seed)
    model = nn.Linear(40, 40)
    optimiser = torch.optim.Adam(model.parameters())
    return Checkpoint(path, settings, data, model, [optimiser]), model, optimiser


@pytest.fixture
def saved(tmp_path):
    checkpoint, model, optimiser = opened(tmp_path / "reader.pt")
    model(torch.ones(40)).sum().backward()
    optimiser.step()
    checkpoint.save(done=1)
    return tmp_path / "reader.pt", model


def test_the_same_training_gets_back_its_weights_optimiser_and_progress(saved):
    checkpoint, model, optimiser = opened(saved[0])
    assert checkpoint.resume() == {"done": 1}
    assert torch.equal(model.weight, saved[1].weight)
    assert optimiser.state[model.weight]["step"] == 1


@pytest.mark.parametrize("scaled_first", [False, True])
def test_a_training_resumes_in_another_precision(tmp_path, scaled_first):
    model = nn.Linear(2, 2)
    first, second = (
        Checkpoint(tmp_path / "saved", "", [], model, [torch.amp.GradScaler("cpu", enabled=scaled)])
        for scaled in (scaled_first, not scaled_first)
    )
    first.save(done=1)
    assert second.resume() == {"done": 1}


@pytest.mark.parametrize(
    "change",
    [{"settings": "steps=4"}, {"data": [b"text", b"other"]}, {"data": [b"textlabel"]}, {"seed": 1}],
)
def test_another_training_starts_afresh(saved, change):
    assert opened(saved[0], **change)[0].resume() is None


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-100], lambda b: b[:4000] + b"\xff" * 4 + b[4004:]]
)
def test_a_damaged_file_is_not_resumed(saved, damage):
    saved[0].write_bytes(damage(saved[0].read_bytes()))
    assert opened(saved[0])[0].resume() is None


def test_a_file_of_the_first_release_is_not_resumed(saved):
    path, model = saved
    torch.save({"network": model.state_dict(), "optimizer": {}, "done": 300, "curve": []}, path)
    assert opened(path)[0].resume() is None
