"""The training DAG's first task: what must hold before DVC can judge which stages to run."""

from typing import Literal

from dertrust.learning.trust import TrustSettings
from dertrust.papers.extractors import SetSizes
from dertrust.papers.recipes import StudySettings
from dertrust.platform.project.layout import Project
from dertrust.platform.project.versioning import make_ready, track_corrections
from dertrust.platform.registry.client import Registry
from dertrust.platform.registry.gate import GateSettings
from dertrust.platform.registry.promotion import ensure_champion
from dertrust.platform.stages.evaluate import EvaluationSettings
from dertrust.platform.stages.expand_corrections import CorrectionSettings
from dertrust.platform.stages.fleet.files import FleetSettings
from dertrust.platform.stages.generate_documents import DocumentSettings
from dertrust.platform.stages.generate_units import UnitSettings
from dertrust.platform.stages.papers.plan import AnswerPlan, TrainingPlan
from dertrust.platform.stages.train_reader import ReaderStageSettings
from dertrust.platform.stages.workspace import BACKTEST_FILE, DECISION_FILE, PARAMS_FILE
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
    """The whole of params.yaml, composed of each stage's own settings."""

    profile: Literal["quick", "cpu", "paper"]
    trust: TrustSettings
    corrections: CorrectionSettings
    evaluation: EvaluationSettings
    gate: GateSettings
    fleet: FleetSettings | None = None
    quick: Profile
    cpu: Profile
    paper: Profile


def load_params() -> Params:
    return load_settings(PARAMS_FILE, Params)


def run() -> None:
    project = Project.current()
    load_params()
    make_ready(project)
    track_corrections(project)
    if Registry(project).champion() is None:
        # DVC cannot see that the registry is a new one. Without its output, a stage runs again.
        DECISION_FILE.unlink(missing_ok=True)
        BACKTEST_FILE.unlink(missing_ok=True)
    ensure_champion(project)
