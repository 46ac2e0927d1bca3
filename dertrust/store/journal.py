"""Changes to a store's files happen all together or not at all, and damage never goes unseen.

`store.json` lists every file with its size and checksum. A writer saves its new files as drafts,
replaces `store.json`, which is the commit, and only then moves the drafts into place. If it dies on
the way, readers use the drafts and the next writer finishes the move.
"""

import io
import json
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from dertrust.errors import UsageError
from dertrust.store.folder import Folder, StoreError

# Raise it with any change to the keys, the folders or the columns of a table, and add a migration.
STORE_FORMAT = 2
MANIFEST = "store.json"


@dataclass
class Manifest:
    format: int = STORE_FORMAT
    # The number of commits so far. A row carries that of the commit which last changed it.
    generation: int = 0
    # By name: size, checksum and generation.
    files: dict[str, list[int]] = field(default_factory=dict)
    # Of the last commit: each file's draft and the version that it replaces, and what is to go.
    drafts: dict[str, list[Any]] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    # Small facts that change together with the files, such as which summary is the latest.
    facts: dict[str, Any] = field(default_factory=dict)


class DamagedError(StoreError):
    def __init__(self, *faults: str) -> None:
        super().__init__(
            "; ".join(faults) + ". Restore the store from a backup; with none, "
            "`dertrust verify STORE --forget` gives up what is lost"
        )


class OvertakenError(StoreError):
    def __init__(self, url: str) -> None:
        super().__init__(
            f"{url}: this run stalled, lost its lock, and another has written since. "
            "Nothing stored is lost; run again"
        )


class Journal:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._open: Manifest | None = None
        self._seen = Manifest()

    @property
    def manifest(self) -> Manifest:
        """As it is now. In a transaction, as it will be after the commit."""
        self._seen = self._open or self._load()
        return self._seen

    def names(self, subfolder: str, since: int = -1) -> list[str]:
        """The files in `subfolder` that have changed after the generation `since`."""
        files = self.manifest.files
        return sorted(n for n in files if n.startswith(f"{subfolder}/") and files[n][2] > since)

    def checksum(self, name: str) -> int:
        return self._seen.files[name][1]

    def read(self, name: str) -> bytes:
        """The file, if it is as the manifest says. Another writer may be moving it meanwhile."""
        manifest = self._seen if name in self._seen.files else self.manifest
        while name in manifest.files:
            size, checksum, _ = manifest.files[name]
            for place in (name, *manifest.drafts.get(name, [])[:1], name):
                if (data := self.read_if_intact(place, size, checksum)) is not None:
                    return data
            before, manifest = manifest, self.manifest
            if manifest.generation == before.generation:
                break
        if self._open and self._load().generation >= self._open.generation:
            raise OvertakenError(self.folder.url)
        raise DamagedError(f"{self.folder.url_of(name)} is damaged or missing")

    def read_if_intact(self, name: str, size: int, checksum: int) -> bytes | None:
        try:
            data = self.folder.read(name)
        except FileNotFoundError:
            return None
        return data if (len(data), zlib.crc32(data)) == (size, checksum) else None

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return pl.read_parquet(self.read(name), columns=list(columns) if columns else None)

    @contextmanager
    def transaction(self) -> Iterator[Manifest]:
        """Writers take turns. A transaction inside another is part of it."""
        if self._open:
            yield self._open
            return
        with self.folder.lock("store"):
            version, last = self.folder.version(MANIFEST), self._load()
            self._finish(last)
            manifest = replace(
                deepcopy(last), generation=last.generation + 1, drafts={}, removed=[]
            )
            self._open = self._seen = manifest
            try:
                yield manifest
            except BaseException:
                for draft, _ in manifest.drafts.values():
                    self.folder.remove(draft)
                raise
            finally:
                self._open, self._seen = None, last
            if manifest.drafts or manifest.removed or manifest.facts != last.facts:
                self._commit(manifest, version)

    def write(self, name: str, data: bytes, listed: bool = True) -> None:
        """A file that is not `listed` can be made again, so it is no fault if it goes."""
        with self.transaction() as manifest:
            manifest.drafts[name] = [self._draft(manifest, data), self.folder.version(name)]
            if listed:
                manifest.files[name] = [len(data), zlib.crc32(data), manifest.generation]

    def write_table(self, name: str, table: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        table.write_parquet(buffer)
        self.write(name, buffer.getvalue())

    def remove(self, name: str) -> None:
        """Only for a name that is never used again: then even a stalled writer does no harm."""
        with self.transaction() as manifest:
            manifest.files.pop(name, None)
            manifest.removed.append(name)

    def _draft(self, manifest: Manifest, data: bytes) -> str:
        name = f"drafts/{manifest.generation:010d}-{uuid.uuid4().hex}"
        self.folder.create(name, data)
        return name

    def _commit(self, manifest: Manifest, version: str | None) -> None:
        draft = self._draft(manifest, json.dumps(vars(manifest)).encode())
        if not self.folder.move(draft, MANIFEST, version):
            raise OvertakenError(self.folder.url)
        self._finish(manifest)
        self._seen = manifest

    def _finish(self, manifest: Manifest) -> None:
        """Does what is left of a commit. Doing it twice, or late, changes nothing."""
        waiting = set(self.folder.sizes("drafts"))
        for name, (draft, version) in manifest.drafts.items():
            if draft in waiting:
                self.folder.move(draft, name, version)
                waiting.remove(draft)
        # Any other draft for this commit or an earlier one is of a writer that died or lost.
        dead = (draft for draft in waiting if draft < f"drafts/{manifest.generation + 1:010d}")
        for name in (*manifest.removed, *dead):
            self.folder.remove(name)

    def _load(self) -> Manifest:
        url = self.folder.url
        try:
            stored = json.loads(self.folder.read(MANIFEST))
            if stored["format"] > STORE_FORMAT:
                raise UsageError(
                    f"{url} has store format {stored['format']} and this dertrust knows format "
                    f"{STORE_FORMAT}; upgrade dertrust, or score into a new store"
                )
            return Manifest(**stored)
        except FileNotFoundError:
            return Manifest()
        except NotADirectoryError as error:
            raise UsageError(f"{url} is a file, and a store is a folder") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{url}: {MANIFEST} is damaged; restore it") from error
