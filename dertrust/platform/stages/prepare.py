"""The training DAG's first task: what must hold before DVC can judge which stages to run."""

from dertrust.platform.project.layout import Project
from dertrust.platform.project.versioning import make_ready, track_corrections
from dertrust.platform.registry.client import Registry
from dertrust.platform.registry.promotion import ensure_champion
from dertrust.platform.stages.places import DECISION_FILE
from dertrust.platform.stages.schema import load_params


def run() -> None:
    project = Project.current()
    load_params()
    make_ready(project)
    track_corrections(project)
    if Registry(project).champion() is None:
        # DVC cannot see that the registry is a new one. Without its output, `register` runs again.
        DECISION_FILE.unlink(missing_ok=True)
    ensure_champion(project)
