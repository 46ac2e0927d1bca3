"""The registered model: its versions, its aliases, and the bundle inside each version."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import mlflow
from mlflow.entities import Metric
from mlflow.entities.model_registry import ModelVersion

from dertrust.bundle import Bundle, open_bundle
from dertrust.errors import UsageError
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.connection import connect

MODEL_NAME = "dertrust"
MODEL_DESCRIPTION = (
    "Reads logs of solar and wind units and gives explained verdicts. Each version holds one "
    "bundle, and its description says what the gate decided. `@champion` scores, `@challenger` "
    "is the last version put to the gate, and `@rolled-back` the last one taken out of service."
)
CHAMPION, CHALLENGER, WITHDRAWN = "champion", "challenger", "rolled-back"
# Tags of a version. The registry keeps no history of an alias, so `replaced` does.
BUNDLE, DECISION, REPLACED, ENTRY_POINT = "bundle", "decision", "replaced", "entry_point"
# Its reader and trust network, its tuning, and which of the two a rollback took out of use.
MODELS, TUNING, UNDONE = "models", "tuning", "undone"
PROMOTED, REJECTED, ROLLED_BACK = "promoted", "rejected", "rolled back"

# The size of MLflow's column. PostgreSQL refuses more, though SQLite does not.
LONGEST_DESCRIPTION = 5000

_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


class Registry:
    def __init__(self, project: Project | None) -> None:
        """The registry of `project`; without one, that of MLFLOW_TRACKING_URI."""
        if project:
            connect(project)
        elif uri := os.environ.get("MLFLOW_TRACKING_URI"):
            mlflow.set_tracking_uri(uri)
        else:
            raise UsageError(
                "no registry to ask: run this in a project, or set MLFLOW_TRACKING_URI"
            )
        with _explained("the registry cannot be opened"):
            self._client = mlflow.MlflowClient()

    def champion(self) -> ModelVersion | None:
        with _explained("the registry did not name its champion"):
            try:
                return self._client.get_model_version_by_alias(MODEL_NAME, CHAMPION)
            except mlflow.MlflowException as error:
                if error.error_code in _ABSENT:
                    return None
                raise

    def versions(self) -> list[ModelVersion]:
        """Every version, the oldest first."""
        with _explained("the registry did not list its versions"):
            found = self._client.search_model_versions(f"name = '{MODEL_NAME}'")
        return sorted(found, key=lambda version: int(version.version))

    def version_of(self, bundle: Bundle) -> ModelVersion | None:
        """The newest version that holds `bundle`."""
        holding = [v for v in self.versions() if v.tags.get(BUNDLE) == bundle.version]
        return holding[-1] if holding else None

    def bundle_of(self, version: ModelVersion, cache: Path) -> Bundle:
        """The bundle of `version`, downloaded only if `cache` has no sound copy."""
        with suppress(KeyError, UsageError):
            return open_bundle(cache / version.tags[BUNDLE])
        return self.fetch(uri_of(version), cache)

    def fetch(self, uri: str, cache: Path) -> Bundle:
        """Download the model at `uri`, and keep its bundle in `cache` under its own version."""
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            with _explained(f"{uri} cannot be fetched"):
                model = Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch))
            try:
                fetched = open_bundle(model / "artifacts" / "bundle")
            except UsageError as error:
                raise UsageError(f"{uri} holds no sound dertrust bundle") from error
            kept = cache / fetched.version
            with suppress(UsageError):
                return open_bundle(kept)
            shutil.rmtree(kept, ignore_errors=True)
            with suppress(OSError):  # Another process has just put the same files there.
                fetched.folder.rename(kept)
            return open_bundle(kept)

    def point(self, alias: str, version: ModelVersion) -> None:
        self._client.set_registered_model_alias(MODEL_NAME, alias, version.version)

    def drop(self, alias: str, version: ModelVersion) -> None:
        """Remove `alias` if it names a version that holds the same bundle as `version`."""
        if number := self._client.get_registered_model(MODEL_NAME).aliases.get(alias):
            named = self._client.get_model_version(MODEL_NAME, number)
            if named.tags.get(BUNDLE) == version.tags[BUNDLE]:
                self._client.delete_registered_model_alias(MODEL_NAME, alias)

    def tag(self, version: ModelVersion, tags: Mapping[str, str]) -> None:
        for key, value in tags.items():
            self._client.set_model_version_tag(MODEL_NAME, version.version, key, value)

    def describe(self, version: ModelVersion, event: str) -> None:
        """Put `event` and its date above the version's description. The oldest lines may go."""
        earlier = self._client.get_model_version(MODEL_NAME, version.version).description
        first, _, rest = event.partition("\n")
        dated = f"{first} ({datetime.now(UTC):%Y-%m-%d %H:%M} UTC)\n{rest}".strip()
        text = f"{dated}\n\n{earlier}" if earlier else dated
        if len(text) > LONGEST_DESCRIPTION:
            text = text[: LONGEST_DESCRIPTION - 3].rpartition("\n")[0] + "\n\n…"
        self._client.update_model_version(MODEL_NAME, version.version, text)

    def log_figures(self, version: ModelVersion, figures: Mapping[str, float]) -> None:
        """Log to the run that made `version`, whose metrics are what Compare shows for it."""
        now = int(datetime.now(UTC).timestamp() * 1000)
        metrics = [Metric(name, value, now, 0) for name, value in figures.items()]
        with suppress(mlflow.MlflowException):  # A user may have deleted the run.
            self._client.log_batch(version.run_id or "", metrics)


def uri_of(version: ModelVersion) -> str:
    return f"models:/{MODEL_NAME}/{version.version}"


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (mlflow.MlflowException, OSError) as error:
        raise UsageError(f"{what}: {error}") from error
