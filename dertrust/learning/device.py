"""Where training runs, and in which precision."""

import os
from dataclasses import dataclass

import torch

from dertrust.errors import DertrustError, UsageError

# How torch's allocator and the CUDA runtime, and then cuBLAS and cuDNN, say that memory ran out.
_NO_MEMORY = ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")


@dataclass(frozen=True)
class Accelerator:
    device: torch.device
    half: torch.dtype | None

    @classmethod
    def best(cls) -> Accelerator:
        """CUDA where there is one; 16-bit arithmetic only where the hardware has it."""
        if _uses_cuda():
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return cls(torch.device("cuda"), torch.bfloat16 if native else torch.float16)
        native = torch.cpu._is_avx512_bf16_supported()
        return cls(torch.device("cpu"), torch.bfloat16 if native else None)

    @property
    def name(self) -> str:
        """For the record of a run: "cpu", or the like of "cuda (Tesla T4)"."""
        if self.device.type != "cuda":
            return self.device.type
        return f"cuda ({torch.cuda.get_device_name(self.device)})"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.half, enabled=self.half is not None)

    def scaler(self) -> torch.amp.GradScaler:
        """Loss scaling, which only float16 needs."""
        return torch.amp.GradScaler(self.device.type, enabled=self.half is torch.float16)


def _uses_cuda() -> bool:
    """A GPU worker sets DERTRUST_DEVICE=cuda, since torch takes too old a driver for no GPU."""
    wanted = os.environ.get("DERTRUST_DEVICE") or "auto"
    if wanted not in ("auto", "cpu", "cuda"):
        raise UsageError(f"DERTRUST_DEVICE is {wanted!r}; it must be auto, cpu or cuda")
    if wanted != "cuda":
        return wanted == "auto" and torch.cuda.is_available()
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call]
    except (AssertionError, RuntimeError) as error:  # The first, from a build without CUDA.
        raise DertrustError(
            f"DERTRUST_DEVICE is cuda, but torch {torch.__version__} cannot use a GPU here: "
            f"{error}\nMend that, or set DERTRUST_DEVICE=cpu to train on the CPU."
        ) from error
    return True


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _NO_MEMORY)
