"""The reader's section of params.yaml."""

from typing import Literal

from pydantic import Field

from dertrust.learning.reader.network import Block
from dertrust.settings import Settings


class ReaderSettings(Settings):
    seed: int = 0
    steps: int = Field(default=300, gt=0)
    tokens_a_batch: int = Field(default=1024, ge=512)
    learning_rate: float = Field(default=3e-4, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    word_noise: float = Field(default=0.03, ge=0, lt=1)
    # The share of the held-out documents' fields that may be wrong. It sets when to abstain.
    most_wrong: float = Field(default=0.005, gt=0, lt=1)
    # How firmly a reader that starts from a bundle is held to that bundle's readings.
    hold: float = Field(default=0.1, ge=0)

    # These three shape a new network. One that starts from a bundle keeps that bundle's shape.
    width: int = Field(default=128, gt=0, multiple_of=8)
    blocks: tuple[Block, ...] = ("recurrent", "attention", "recurrent", "attention")
    embeddings: Literal["gpt2", "random"] = "gpt2"
