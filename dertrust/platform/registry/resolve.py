"""From a model reference to a local bundle. MLflow is imported only where it must be asked."""

import atexit
import json
import logging
import shutil
import tempfile
from pathlib import Path

from dertrust.bundle import Bundle, open_bundle
from dertrust.errors import UsageError
from dertrust.platform.project.extras import is_installed
from dertrust.platform.project.layout import Project

logger = logging.getLogger(__name__)

_NOTE = "champion.json"


def resolve_model(ref: str | None = None, project: Project | None = None) -> Bundle:
    """The bundle that `ref` names: a bundle's folder or an MLflow URI.

    Without one, it is the project's champion if there is one, else the shipped bundle.
    """
    if ref and Path(ref).exists():
        return open_bundle(Path(ref))
    if ref and ":/" not in ref:
        raise UsageError(
            f"{ref}: no such model; give a bundle's folder or an MLflow URI "
            "such as models:/dertrust@champion"
        )
    project = project or Project.find()
    return _fetched(ref, project) if ref else (project and _champion(project)) or open_bundle()


def _fetched(uri: str, project: Project | None) -> Bundle:
    if not is_installed("mlflow"):
        raise UsageError(f"{uri}: an MLflow URI needs MLflow; install the extra `pipeline`")
    from dertrust.platform.registry.client import Registry

    if project:
        return Registry(project).fetch(uri, project.bundle_cache)
    scratch = tempfile.mkdtemp(prefix="dertrust-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Registry(None).fetch(uri, Path(scratch))


def _champion(project: Project) -> Bundle | None:
    """Ask the registry, unless its SQLite file is as it was when it last answered."""
    if project.tracks_locally and not project.tracking_database.exists():
        return None
    stamp = project.tracking_database.stat().st_mtime_ns if project.tracks_locally else None
    noted_stamp, noted = _read_note(project)
    if noted and stamp and stamp == noted_stamp:
        return noted
    try:
        champion = _ask_registry(project)
    except UsageError as error:
        if noted is None:
            raise
        logger.warning("%s. Scoring with the last known champion, %s.", error, noted.version)
        return noted
    if champion:
        _write_note(project, champion, stamp)
    return champion


def _ask_registry(project: Project) -> Bundle | None:
    if not is_installed("mlflow"):
        raise UsageError(
            f"{project.root} has a registry, and asking it needs MLflow; "
            "install the extra `pipeline` or give --model"
        )
    from dertrust.platform.registry.client import Registry

    registry = Registry(project)
    champion = registry.champion()
    return registry.bundle_of(champion, project.bundle_cache) if champion else None


def _read_note(project: Project) -> tuple[int | None, Bundle | None]:
    try:
        note = json.loads((project.bundle_cache / _NOTE).read_bytes())
        return note["stamp"], open_bundle(project.bundle_cache / note["bundle"])
    except OSError, ValueError, KeyError, UsageError:
        return None, None


def _write_note(project: Project, champion: Bundle, stamp: int | None) -> None:
    with tempfile.TemporaryDirectory(dir=project.bundle_cache) as scratch:
        draft = Path(scratch) / _NOTE
        draft.write_text(json.dumps({"bundle": champion.version, "stamp": stamp}), encoding="utf-8")
        draft.replace(project.bundle_cache / _NOTE)
