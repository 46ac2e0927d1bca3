"""The whole of params.yaml, composed of each stage's own settings."""

from typing import Literal

from dertrust.papers.held_out import SetSizes
from dertrust.papers.trust_settings import StudySettings
from dertrust.registry.gate import GateSettings
from dertrust.settings import Settings, load_settings
from dertrust.stages.evaluate import EvaluationSettings
from dertrust.stages.expand_corrections import CorrectionSettings
from dertrust.stages.generate_documents import DocumentSettings
from dertrust.stages.generate_units import UnitSettings
from dertrust.stages.papers_plan import AnswerPlan, TrainingPlan
from dertrust.stages.params import PARAMS_FILE
from dertrust.stages.train_reader import ReaderStageSettings
from dertrust.training.trust_fit import TrustSettings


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
