import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from dertrust.errors import DertrustError, UsageError
from dertrust.learning.device import Accelerator


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_gpu_worker_does_not_fall_back_on_its_cpu(monkeypatch):
    assert Accelerator.best().name == "cpu"
    monkeypatch.setenv("DERTRUST_DEVICE", "cuda")
    with pytest.raises(DertrustError, match="cannot use a GPU here"):
        Accelerator.best()


def test_the_cpu_can_be_chosen_and_a_mistyped_device_is_refused(monkeypatch):
    monkeypatch.setenv("DERTRUST_DEVICE", "cpu")
    assert Accelerator.best().name == "cpu"
    monkeypatch.setenv("DERTRUST_DEVICE", "gpu")
    with pytest.raises(UsageError, match="auto, cpu or cuda"):
        Accelerator.best()


@pytest.mark.skipif(not torch.backends.cudnn.is_available(), reason="torch has no cuDNN")
def test_cudnns_lstm_keeps_to_bfloat16_which_needs_no_scaler(request):
    """Older releases of torch ran it in float16 under any autocast. Fake tensors need no GPU."""
    before = torch.get_autocast_dtype("cuda")
    request.addfinalizer(lambda: torch.set_autocast_dtype("cuda", before))
    request.addfinalizer(lambda: torch.set_autocast_enabled("cuda", False))
    torch.set_autocast_dtype("cuda", torch.bfloat16)
    torch.set_autocast_enabled("cuda", True)
    with FakeTensorMode():
        inputs, state = torch.empty(3, 2, 4, device="cuda"), torch.empty(1, 2, 4, device="cuda")
        matrix, flat = (torch.empty(n, dtype=torch.bfloat16, device="cuda") for n in ((16, 4), 128))
        shape = (2, 4, 0, 1, False, 0.0, False, False, [], None)
        outputs = torch._cudnn_rnn(inputs, [matrix, matrix], 2, flat, state, state, *shape)
    assert outputs[0].dtype == torch.bfloat16
