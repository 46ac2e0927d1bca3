"""Finds a language model's files: in a folder, in the Hugging Face cache, or on the hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError

from dertrust.errors import DertrustError
from dertrust.learning.device import is_out_of_memory
from dertrust.papers.recipes import ModelSource

# No pickled weights, and no code.
MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


class UnreachableError(DertrustError):
    """A model cannot be had. It is reported as not run, and the pipeline goes on."""


@contextmanager
def within_memory() -> Iterator[None]:
    """A model that is too large for the GPU is as much out of reach as one that is absent."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        cause = str(error).partition("\n")[0][:200]
        raise UnreachableError(f"the GPU ran out of memory: {cause}") from None


def model_folder(source: ModelSource) -> Path:
    folder = Path(source.model)
    if not folder.is_dir():
        folder = _from_hub(source)
    # A gated or interrupted download leaves a folder without its weights.
    if not any(folder.glob("*.safetensors")):
        raise UnreachableError(f"{folder} has no safetensors weights")
    return folder


def _from_hub(source: ModelSource) -> Path:
    try:
        folder = snapshot_download(
            source.model, allow_patterns=MODEL_FILES, local_files_only=not source.download
        )
    except HFValidationError as error:
        raise UnreachableError(f"{source.model} is neither a folder nor a hub name") from error
    except OSError as error:
        cause = str(error).partition("\n")[0] if source.download else "`download` is off"
        raise UnreachableError(f"{source.model} is not on this machine: {cause}") from error
    return Path(folder)
