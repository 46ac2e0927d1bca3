"""Generate the `varied` data set: emails, reports and logs in many wordings."""

from functools import partial

import polars as pl
from joblib import Parallel, delayed
from pydantic import Field, NonNegativeInt, PositiveInt

from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import section, write_split
from dertrust.settings import Settings
from dertrust.synthetic.documents import varied_documents

_DOCUMENTS_A_TASK = 10_000


class DocumentSettings(Settings):
    seed: NonNegativeInt
    train: PositiveInt
    calibration: PositiveInt
    test: PositiveInt
    # Of the training documents, the share that are only a sentence or two.
    short_share: float = Field(default=0.0, ge=0, le=1)


def run() -> None:
    for split, documents in document_splits(section("documents", DocumentSettings)).items():
        write_split(documents, "varied", split)


def document_splits(settings: DocumentSettings) -> dict[str, pl.DataFrame]:
    splits = {}
    taken: set[str] = set()
    for split in ("test", "calibration", "train"):
        count = getattr(settings, split)
        sizes = [
            min(count - done, _DOCUMENTS_A_TASK) for done in range(0, count, _DOCUMENTS_A_TASK)
        ]
        rngs = generator(settings.seed, "varied", split).spawn(len(sizes))
        write = partial(varied_documents, split=split)
        if split == "train":
            write = partial(write, short_share=settings.short_share)
        tasks = (delayed(write)(*task) for task in zip(sizes, rngs, strict=True))
        documents = pl.concat(Parallel(-1 if len(sizes) > 1 else 1)(tasks))
        # A short text with no figure in it can be drawn twice. The held-out split keeps it.
        documents = documents.filter(~documents["text"].is_in(taken))
        taken.update(documents["text"])
        splits[split] = documents
    return splits
