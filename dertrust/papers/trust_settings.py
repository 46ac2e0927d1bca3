"""The trust study's settings, apart from it so that checking them imports no model library."""

from pydantic import Field

from dertrust.settings import Settings


class StudySettings(Settings):
    seed: int = Field(default=0, ge=0)
    repeats: int = Field(default=3, ge=1)
    units: int = Field(default=6000, ge=200)
    # At most: training stops after 10 epochs with no gain.
    epochs: int = Field(default=30, ge=1)
    explained_rows: int = Field(default=100, ge=1)
