"""A bundle is one versioned model: a reader, a trust network, and where they came from."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dertrust.errors import UsageError

# In format 2 the reader also marks statements and day counters. Format 1 opens as it is.
BUNDLE_FORMAT = 2
SHIPPED_BUNDLE = Path(__file__).parent / "shipped"
MANIFEST = "bundle.json"
_PARTS = ("reader", "trust", "fleet")


@dataclass(frozen=True)
class Bundle:
    folder: Path
    version: str
    provenance: Mapping[str, Any]

    @property
    def reader_folder(self) -> Path:
        return self.folder / "reader"

    @property
    def trust_folder(self) -> Path:
        return self.folder / "trust"

    @property
    def fleet_folder(self) -> Path:
        """It exists only in a bundle that was fitted to a fleet."""
        return self.folder / "fleet"

    @property
    def models_version(self) -> str:
        """The version that it has without what was fitted to a fleet."""
        return _content_version(self.folder, ("reader", "trust"))


def open_bundle(folder: Path = SHIPPED_BUNDLE) -> Bundle:
    """Check a bundle's format and contents, so that a damaged model gives no verdict."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        stored_format, version = manifest["format"], manifest["version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{folder} is not a model bundle: it has no sound {MANIFEST}") from error
    if stored_format not in range(1, BUNDLE_FORMAT + 1):
        raise UsageError(f"{folder} has bundle format {stored_format}; upgrade dertrust to open it")
    if _content_version(folder) != version:
        raise UsageError(f"{folder} is damaged: its files do not match {MANIFEST}; fetch it again")
    return Bundle(folder, version, manifest.get("provenance", {}))


def write_bundle(
    folder: Path,
    reader: Path,
    trust: Path,
    provenance: Mapping[str, Any],
    fleet: Path | None = None,
) -> Bundle:
    """Assemble a bundle in `folder` from the output folders of the trainings."""
    for name, part in zip(_PARTS, (reader, trust, fleet), strict=True):
        if part and part.resolve() != (folder / name).resolve():
            shutil.rmtree(folder / name, ignore_errors=True)
            shutil.copytree(part, folder / name)
    manifest = {
        "format": BUNDLE_FORMAT,
        "version": _content_version(folder),
        "provenance": dict(provenance),
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return open_bundle(folder)


def _content_version(folder: Path, parts: tuple[str, ...] = _PARTS) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for part in parts for path in folder.glob(f"{part}/[!.]*")):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:12]
