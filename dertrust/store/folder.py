"""Where a store lies, and the few operations that a local folder and S3 can both do safely."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from filelock import FileLock

from dertrust.errors import DertrustError


class StoreError(DertrustError):
    """The store could not be read or written. What it held before is intact."""


class Folder(ABC):
    """Names are relative to the folder, with `/` between their parts."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def url_of(self, name: str) -> str:
        return f"{self.url}/{name}"

    @abstractmethod
    def sizes(self, subfolder: str) -> dict[str, int]:
        """The files directly in `subfolder`, by name."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """Raises `FileNotFoundError` if there is no such file."""

    @abstractmethod
    def create(self, name: str, data: bytes) -> None:
        """Only for a name that is never used again, so that no other writer can be in the way."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Only for a name that is never used again. A file that is gone already is no fault."""

    @abstractmethod
    def version(self, name: str) -> str | None:
        """What `move` needs in order to tell whether the file has changed since."""

    @abstractmethod
    def move(self, draft: str, name: str, version: str | None) -> bool:
        """Puts `draft` in place of `name` in one step, unless that is no longer at `version`."""

    @abstractmethod
    def lock(self, name: str) -> AbstractContextManager[object]:
        """Waits until no other process holds the lock `name`. A lock dies with its holder."""


class LocalFolder(Folder):
    """A living process never loses a file lock, so files need no versions here."""

    def __init__(self, url: str) -> None:
        super().__init__(os.path.abspath(url))  # noqa: PTH100
        self._root = Path(self.url)

    def sizes(self, subfolder: str) -> dict[str, int]:
        sizes = {}
        # Readers of a data set pass over names that begin with these marks.
        for path in (self._root / subfolder).glob("[!._]*"):
            with suppress(FileNotFoundError):
                sizes[f"{subfolder}/{path.name}"] = path.stat().st_size
        return sizes

    def read(self, name: str) -> bytes:
        return (self._root / name).read_bytes()

    def create(self, name: str, data: bytes) -> None:
        path = self._root / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            _flush_to_disk(path, path.parent)
        except OSError as error:
            self.remove(name)
            raise StoreError(
                f"cannot write {path}: {error.strerror or error}. "
                "Nothing stored is lost; mend that and run again"
            ) from error

    def remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def version(self, name: str) -> None:
        return None

    def move(self, draft: str, name: str, version: str | None) -> bool:
        path = self._root / name
        path.parent.mkdir(exist_ok=True)
        (self._root / draft).replace(path)
        _flush_to_disk(path.parent)
        return True

    def lock(self, name: str) -> AbstractContextManager[object]:
        return FileLock(self._root / "locks" / name)


def _flush_to_disk(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
