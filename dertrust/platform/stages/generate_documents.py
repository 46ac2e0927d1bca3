"""Generate the `varied` data set: emails, reports and logs in many wordings."""

from pydantic import NonNegativeInt, PositiveInt

from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import section, write_split
from dertrust.settings import Settings
from dertrust.synthetic.documents import varied_documents


class DocumentSettings(Settings):
    seed: NonNegativeInt
    train: PositiveInt
    calibration: PositiveInt
    test: PositiveInt


def run() -> None:
    settings = section("documents", DocumentSettings)
    taken: set[str] = set()
    for split in ("test", "calibration", "train"):
        rng = generator(settings.seed, "varied", split)
        documents = varied_documents(getattr(settings, split), rng, split=split)
        # A short text with no figure in it can be drawn twice. The held-out split keeps it.
        documents = documents.filter(~documents["text"].is_in(taken))
        taken.update(documents["text"])
        write_split(documents, "varied", split)
