"""Where a project keeps its things. An environment variable moves each one for production."""

import os
from dataclasses import dataclass
from pathlib import Path

from dertrust.errors import UsageError

PACKAGE = Path(__file__).resolve().parents[2]

TRAINING_DAG = "dertrust_training"
SCORING_DAG = "dertrust_scoring"
CORRECTIONS_DAG = "dertrust_corrections"


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls) -> Project | None:
        """The project that DERTRUST_PROJECT names, else the one in the current folder."""
        if named := os.environ.get("DERTRUST_PROJECT"):
            if not _is_project(Path(named)):
                raise UsageError(f"DERTRUST_PROJECT is {named}, which is not a dertrust project")
            return cls(Path(named).resolve())
        return cls(Path.cwd()) if _is_project(Path.cwd()) else None

    @classmethod
    def current(cls) -> Project:
        return cls.find() or cls.at(Path.cwd())

    @classmethod
    def at(cls, folder: Path) -> Project:
        if _is_project(folder):
            return cls(folder.resolve())
        raise UsageError(
            f"{folder} is not a dertrust project; change to one, "
            "or make one with `dertrust init DIR`"
        )

    @classmethod
    def of_dag(cls, dag_file: str) -> Project:
        """The project of a file in dags/. Airflow's own working folder says nothing."""
        return cls(Path(os.environ.get("DERTRUST_PROJECT") or Path(dag_file).parents[1]).resolve())

    @property
    def workspace(self) -> Path:
        """Everything that runs leave behind. Git ignores it."""
        return self.root / "workspace"

    @property
    def entry_point(self) -> Path:
        """The code that MLflow stores with each registered version."""
        return self.root / "mlflow" / "model.py"

    @property
    def corrections(self) -> Path:
        return self.root / "corrections"

    @property
    def drop(self) -> str:
        """A folder or an fsspec URL."""
        return self._place("DERTRUST_DROP", self.default_drop)

    @property
    def default_drop(self) -> Path:
        return self.workspace / "drop"

    @property
    def store(self) -> str:
        """A folder or an fsspec URL."""
        return self._place("DERTRUST_STORE", self.workspace / "store")

    @property
    def fleet(self) -> Path | None:
        if named := os.environ.get("DERTRUST_FLEET"):
            return self.root / named
        default = self.root / "fleet.yaml"
        return default if default.exists() else None

    @property
    def airflow_home(self) -> Path:
        return self.workspace / "airflow"

    @property
    def logs(self) -> Path:
        return self.workspace / "logs"

    @property
    def bundle_cache(self) -> Path:
        """Bundles fetched from the registry, apart from DVC's outputs, which a failure deletes."""
        return self.workspace / "bundles"

    @property
    def mlflow_home(self) -> Path:
        return self.workspace / "mlflow"

    @property
    def tracking_database(self) -> Path:
        return self.mlflow_home / "mlflow.db"

    @property
    def tracking_uri(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_URI") or self._local_tracking_uri

    @property
    def tracks_locally(self) -> bool:
        return self.tracking_uri == self._local_tracking_uri

    @property
    def _local_tracking_uri(self) -> str:
        return f"sqlite:///{self.tracking_database}"

    def _place(self, variable: str, default: Path) -> str:
        place = os.environ.get(variable) or str(default)
        return place if "://" in place else str(self.root / place)


def _is_project(folder: Path) -> bool:
    return (folder / "dvc.yaml").is_file() and Project(folder).entry_point.is_file()
