"""The store's name for an input file, which stays the same when the project is moved.

The store notes, once, what each folder above it was called when input first came from below that
folder. A file is named by that note and the rest of its path. So with the store in `/old/store`,
`/old/drop/a.csv` keeps this name after `old` has become `new`.
"""

import os
from pathlib import Path
from typing import Any

from dertrust.files.finding import is_url
from dertrust.files.folders import full_folder


class Paths:
    def __init__(self, store_url: str, anchors: dict[str, str]) -> None:
        # By how many levels a folder lies above the store, as text since it is kept in JSON.
        self.anchors = anchors
        parents = () if is_url(store_url) else Path(store_url).resolve().parents
        self.above = {str(up): f"{folder}/".replace("//", "/") for up, folder in enumerate(parents)}
        self._folders: dict[str, str] = {}

    def lasting(self, source: str) -> str:
        """The same wherever the command was run, and however the path was spelt."""
        folder, slash, name = source.rpartition("/")
        if folder + slash not in self._folders:
            self._folders[folder + slash] = self._anchored(full_folder(folder + slash))
        return as_text(self._folders[folder + slash] + name)

    def current(self, path: str) -> str:
        """Where the file with this lasting name lies today."""
        for up, anchor in self.anchors.items():
            folder = self.above.get(up, anchor)
            moved = folder + path.removeprefix(anchor)
            if folder != anchor and path.startswith(anchor) and Path(moved).exists():
                return moved
        return path

    def save(self, facts: dict[str, Any]) -> None:
        facts["anchors"] = self.anchors | facts.get("anchors", {})

    def _anchored(self, folder: str) -> str:
        for up, shared in self.above.items():
            if folder.startswith(shared):
                # If the folder still has the name that was noted, only the store has moved.
                is_unmoved = shared in self.anchors.values()
                anchor = shared if is_unmoved else self.anchors.setdefault(up, as_text(shared))
                return anchor + folder.removeprefix(shared)
        return folder


def as_text(name: str) -> str:
    """A file's name need not be valid UTF-8, and Parquet's text must be."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")
