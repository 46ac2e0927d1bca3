"""Expand the operators' corrections into documents to train on, and others for the gate."""

from pydantic import NonNegativeInt, PositiveInt

from dertrust.learning.corrections import correction_documents, load_corrections
from dertrust.platform.project.layout import Project
from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import CORRECTIONS_FILE, section, write_json, write_split
from dertrust.settings import Settings

# Test documents for each correction: enough that learning a single one is a gain beyond noise.
TEST_COPIES = 30


class CorrectionSettings(Settings):
    seed: NonNegativeInt
    documents: PositiveInt


def run() -> None:
    settings = section("corrections", CorrectionSettings)
    folder = Project.current().corrections
    digests = sorted(correction.digest for correction in load_corrections(folder))
    for split, count in {"train": settings.documents, "test": TEST_COPIES * len(digests)}.items():
        rng = generator(settings.seed, "corrections", split)
        write_split(correction_documents(folder, count, rng), "corrections", split)
    write_json(CORRECTIONS_FILE, digests)
