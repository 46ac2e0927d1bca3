"""Gives the alias `champion` back to an earlier version."""

from mlflow.entities.model_registry import ModelVersion

from dertrust.errors import UsageError
from dertrust.platform.project.layout import Project
from dertrust.platform.registry import client
from dertrust.platform.registry.client import Registry


def roll_back(project: Project, to: int | None = None) -> tuple[ModelVersion, ModelVersion]:
    """Restore the version that the champion replaced, or version `to`. Gives both."""
    registry = Registry(project)
    champion = registry.champion()
    if champion is None:
        raise UsageError("the registry has no champion yet; `dertrust run` registers the first")
    number = to if to is not None else int(champion.tags.get(client.REPLACED, 0))
    if to is None and not number:
        raise UsageError(f"version {champion.version} is the first champion: none came before it")
    if number == int(champion.version):
        raise UsageError(f"version {number} is the champion already")
    restored = next((v for v in registry.versions() if int(v.version) == number), None)
    if restored is None:
        raise UsageError(f"there is no version {number}; `dertrust rollback --list` names them")
    if restored.tags.get(client.DECISION) not in (client.PROMOTED, client.ROLLED_BACK):
        raise UsageError(f"version {number} never passed the gate, so it cannot be the champion")

    registry.bundle_of(restored, project.bundle_cache)  # Fails here if its files are lost.
    registry.tag(restored, {client.DECISION: client.PROMOTED})
    # The mark keeps the next training from promoting the same bundle again.
    registry.tag(champion, {client.DECISION: client.ROLLED_BACK})
    registry.point(client.CHAMPION, restored)
    return champion, restored
