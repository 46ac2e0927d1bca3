"""A store remembers the fleet file that it was last given, so that no later command needs one.

While the file is still in its place it is read from there, with any edits. Once it is gone, the
store's own copy of it and of its power curves serves. A dict is kept as a copy from the start,
with the folder that its paths are relative to.
"""

import atexit
import base64
import json
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dertrust.errors import UsageError
from dertrust.pipeline.scorer import Scorer
from dertrust.store import Store

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

_FILE = "fleet/fleet.json"


def remember_fleet(store: Store, fleet: Fleet | None) -> None:
    if fleet is None or fleet.is_copy:
        return
    curves = [source.curve_path for source in fleet.sources]
    kept = {
        "path" if fleet.path else "folder": store.paths.lasting(str(fleet.path or fleet.folder)),
        "text": _as_text(fleet.text),
        "curves": [
            _as_text(path.read_bytes()) if path and path.exists() else None for path in curves
        ],
    }
    data = json.dumps(kept).encode()
    with store.journal.transaction() as manifest:
        if _FILE not in manifest.files or store.journal.read(_FILE) != data:
            store.paths.save(manifest.facts)
            store.journal.write(_FILE, data)


def remembered_fleet(store: Store) -> Fleet | None:
    if _FILE not in store.journal.manifest.files:
        return None
    # Checking a fleet file takes pydantic, whose import would slow every other start.
    from dertrust.fleet.file import load_fleet
    from dertrust.settings import parse_yaml

    data = store.journal.read(_FILE)
    kept = json.loads(data)
    path = Path(store.paths.current(kept.get("path") or kept["folder"]))
    if path.is_file():
        return load_fleet(path)
    if "folder" in kept and path.is_dir():
        # If a power curve has gone from there, its copy serves.
        with suppress(UsageError):
            given = parse_yaml(base64.b64decode(kept["text"]))
            return load_fleet(given, is_copy=True, folder=path)
    return load_fleet(_unpacked(data), is_copy=True)


def with_remembered_fleet(store: Store, scorer: Scorer) -> Scorer:
    """The scorer as it is if it has a fleet file, and otherwise with the store's."""
    fleet = None if scorer.fleet else remembered_fleet(store)
    return Scorer(scorer.bundle, fleet, scorer.mode, scorer.model_name) if fleet else scorer


def _as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


@cache
def _unpacked(data: bytes) -> Path:
    """The copy as files, for as long as this process lasts. Its curves are put beside it."""
    import yaml

    from dertrust.settings import parse_yaml

    folder = Path(tempfile.mkdtemp(prefix="dertrust-fleet-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    kept = json.loads(data)
    fleet = parse_yaml(base64.b64decode(kept["text"]))
    names: dict[str, str] = {}
    sources = []
    for source, curve in zip(fleet.get("sources", ()), kept["curves"], strict=True):
        given = source.get("power_curve")
        if given:
            given = given if isinstance(given, dict) else {"file": given}
            name = names.setdefault(given["file"], f"{len(names)}-{Path(given['file']).name}")
            if curve:
                (folder / name).write_bytes(base64.b64decode(curve))
        sources.append(source | {"power_curve": given | {"file": name}} if given else source)
    path = folder / "fleet.yaml"
    path.write_text(yaml.safe_dump(fleet | {"sources": sources}, sort_keys=False))
    return path
