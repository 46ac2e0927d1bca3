"""A bundle has two parts that are promoted apart: its models, and its tuning to the fleet."""

import shutil
from collections.abc import Mapping
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from dertrust.bundle import Bundle, write_bundle
from dertrust.core.tuning import SHIPPED_TUNING, Tuning
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.client import (
    BUNDLE,
    DECISION,
    MODELS,
    ROLLED_BACK,
    TUNING,
    UNDONE,
    Registry,
)


def with_tuning(
    bundle: Bundle, tuning: Tuning, origin: Mapping[str, Any] | None, project: Project
) -> Bundle:
    """The models of `bundle` with that tuning, in a folder that the next call replaces."""
    if tuning == Tuning.load(bundle.fleet_folder):
        return bundle
    folder = project.bundle_cache / "challenger"
    shutil.rmtree(folder, ignore_errors=True)
    provenance = {name: each for name, each in bundle.provenance.items() if name != "fleet"}
    if tuning != SHIPPED_TUNING:
        tuning.save(folder / "fleet")
        provenance["fleet"] = origin
    return write_bundle(folder, bundle.reader_folder, bundle.trust_folder, provenance)


def part_tags(bundle: Bundle) -> dict[str, str]:
    return {MODELS: bundle.models_version, TUNING: str(Tuning.load(bundle.fleet_folder))}


def undone_parts(champion: ModelVersion, restored: ModelVersion) -> str:
    ours, theirs = _parts_of(champion), _parts_of(restored)
    return " ".join(part for part in ours if ours[part] != theirs[part])


def undone_by(registry: Registry, part: str, bundle: Bundle) -> ModelVersion | None:
    """The version that has the same `part` as `bundle`, and was rolled back to be rid of it."""
    ours = part_tags(bundle)[part]
    for version in reversed(registry.versions()):
        is_undone = part in version.tags.get(UNDONE, MODELS).split()
        is_undone &= version.tags.get(DECISION) == ROLLED_BACK
        if is_undone and _parts_of(version)[part] == ours:
            return version
    return None


def _parts_of(version: ModelVersion) -> dict[str, str]:
    """The tags that name a version's models and its tuning.

    A version that an earlier release registered has no such tags, and was fitted to no fleet.
    """
    models = version.tags.get(MODELS, version.tags[BUNDLE])
    return {MODELS: models, TUNING: version.tags.get(TUNING, str(SHIPPED_TUNING))}
