"""Expand the operators' corrections into training documents."""

from pydantic import NonNegativeInt, PositiveInt

from dertrust.learning.corrections import correction_documents
from dertrust.platform.project.layout import Project
from dertrust.platform.stages.params import section
from dertrust.platform.stages.places import write_split
from dertrust.platform.stages.seeds import generator
from dertrust.settings import Settings


class CorrectionSettings(Settings):
    seed: NonNegativeInt
    documents: PositiveInt


def run() -> None:
    settings = section("corrections", CorrectionSettings)
    rng = generator(settings.seed, "corrections")
    documents = correction_documents(Project.current().corrections, settings.documents, rng)
    write_split(documents, "corrections", "train")
