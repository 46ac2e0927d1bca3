"""Expand the operators' corrections into documents to train on, and others for the gate."""

from pydantic import NonNegativeInt, PositiveInt

from dertrust.learning.corrections import correction_documents
from dertrust.learning.corrections.files import load_corrections
from dertrust.platform.project.layout import Project
from dertrust.platform.stages.params import section
from dertrust.platform.stages.places import CORRECTIONS_FILE, write_json, write_split
from dertrust.platform.stages.seeds import generator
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
