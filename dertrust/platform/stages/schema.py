"""The whole of params.yaml, composed of each stage's own settings."""

from typing import Literal

from dertrust.learning.trust.fit import TrustSettings
from dertrust.papers.held_out import SetSizes
from dertrust.papers.trust_settings import StudySettings
from dertrust.platform.registry.gate import GateSettings
from dertrust.platform.stages.evaluate import EvaluationSettings
from dertrust.platform.stages.expand_corrections import CorrectionSettings
from dertrust.platform.stages.generate_documents import DocumentSettings
from dertrust.platform.stages.generate_units import UnitSettings
from dertrust.platform.stages.papers_plan import AnswerPlan, TrainingPlan
from dertrust.platform.stages.params import PARAMS_FILE
from dertrust.platform.stages.train_reader import ReaderStageSettings
from dertrust.settings import Settings, load_settings


class Profile(Settings):
    """The settings that depend on how much time there is."""

    units: UnitSettings
    documents: DocumentSettings
    reader: ReaderStageSettings
    trust_study: StudySettings
    papers_train: TrainingPlan
    papers_answer: AnswerPlan
    papers_logs: SetSizes


class Params(Settings):
    profile: Literal["quick", "cpu", "paper"]
    trust: TrustSettings
    corrections: CorrectionSettings
    evaluation: EvaluationSettings
    gate: GateSettings
    quick: Profile
    cpu: Profile
    paper: Profile


def load_params() -> Params:
    return load_settings(PARAMS_FILE, Params)
