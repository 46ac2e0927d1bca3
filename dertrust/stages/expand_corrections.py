"""Expand the operators' corrections into training documents."""

from pydantic import NonNegativeInt, PositiveInt

from dertrust.corrections import correction_documents
from dertrust.project.layout import Project
from dertrust.settings import Settings
from dertrust.stages.params import section
from dertrust.stages.places import write_split
from dertrust.stages.seeds import generator


class CorrectionSettings(Settings):
    seed: NonNegativeInt
    documents: PositiveInt


def run() -> None:
    settings = section("corrections", CorrectionSettings)
    rng = generator(settings.seed, "corrections")
    documents = correction_documents(Project.current().corrections, settings.documents, rng)
    write_split(documents, "corrections", "train")
