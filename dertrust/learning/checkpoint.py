"""Lets a killed training go on where it stopped, and keeps any other training from doing so."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import nn

_PACKAGE = Path(__file__).parents[1]
_SEAL_BYTES = hashlib.sha256().digest_size


class Checkpoint:
    """The saved state of one training: of this code, settings, data and starting weights.

    The file begins with a seal, the hash of those four and of the state that follows. So one
    comparison turns away both another training's file and a damaged one.
    """

    def __init__(
        self,
        path: Path,
        settings: str,
        data: Iterable[bytes],
        model: nn.Module,
        parts: Sequence[torch.optim.Optimizer | torch.amp.GradScaler],
    ) -> None:
        """`data` covers the inputs and their labels. `model` has not been trained yet."""
        self._path, self._model, self._parts = path, model, parts
        code = (file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))
        tensors = (tensor.cpu().flatten() for tensor in model.state_dict().values())
        weights = (tensor.view(torch.uint8).numpy().tobytes() for tensor in tensors)
        self._key = _digest(chain(code, [settings.encode()], data, weights))

    def resume(self) -> dict[str, Any] | None:
        """Restore the model and its optimisers, and give the saved progress, if there is any."""
        saved = self._path.read_bytes() if self._path.exists() else b""
        seal, content = saved[:_SEAL_BYTES], saved[_SEAL_BYTES:]
        if seal != _digest([self._key, content]):
            return None
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        self._model.load_state_dict(state["weights"], strict=False)
        for part, its_state in zip(self._parts, state["parts"], strict=True):
            # Only float16 scales its loss, so a scaler saved in another precision has no state.
            if its_state:
                part.load_state_dict(its_state)
        return dict(state["progress"])

    def save(self, **progress: Any) -> None:
        trained = {
            name: p.detach() for name, p in self._model.named_parameters() if p.requires_grad
        }
        parts = [part.state_dict() for part in self._parts]
        content = io.BytesIO()
        torch.save({"weights": trained, "parts": parts, "progress": progress}, content)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self._path.with_suffix(".part")
        unfinished.write_bytes(_digest([self._key, content.getvalue()]) + content.getvalue())
        unfinished.replace(self._path)


def _digest(pieces: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(piece).digest() for piece in pieces)).digest()
