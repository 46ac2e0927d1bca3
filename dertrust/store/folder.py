"""Where a store lies. A file appears whole or not at all, and a lock dies with its holder."""

import io
import os
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import polars as pl
from filelock import FileLock

from dertrust.errors import DertrustError, UsageError
from dertrust.files.finding import is_url

_ABANDONED_SECONDS = 3600


class StoreError(DertrustError):
    """The store could not be read or written. What it held before is intact."""


class Folder(ABC):
    """Names are relative to the folder, with `/` between their parts."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def url_of(self, name: str) -> str:
        return f"{self.url}/{name}"

    def write(self, name: str, data: bytes) -> None:
        try:
            self._replace(name, data)
        except OSError as error:
            raise StoreError(
                f"cannot write {self.url_of(name)}: {error.strerror or error}. "
                "Nothing stored is lost; mend that and run again"
            ) from error

    def write_table(self, name: str, table: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        table.write_parquet(buffer)
        self.write(name, buffer.getvalue())

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
        try:
            return self._read_table(name, list(columns) if columns else None)
        except (pl.exceptions.PolarsError, ValueError) as error:
            raise StoreError(
                f"{self.url_of(name)} is damaged ({error}); restore it from a backup"
            ) from error

    @abstractmethod
    def names(self, subfolder: str) -> list[str]:
        """The files directly in `subfolder`, sorted."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """Raises `FileNotFoundError` if there is no such file."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """A file that is gone already is no fault."""

    @abstractmethod
    def lock(self, name: str) -> AbstractContextManager[object]:
        """Waits until no other process holds the lock `name`."""

    @abstractmethod
    def _replace(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def _read_table(self, name: str, columns: list[str] | None) -> pl.DataFrame: ...


class LocalFolder(Folder):
    def __init__(self, url: str) -> None:
        super().__init__(os.path.abspath(url))  # noqa: PTH100
        self._root = Path(self.url)
        # Drafts lie apart, since a scan of a data set would take one for data.
        self._drafts = self._root / "drafts"
        self._tidied = False

    def names(self, subfolder: str) -> list[str]:
        try:
            names = [path.name for path in (self._root / subfolder).iterdir()]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(f"{subfolder}/{name}" for name in names if not name.startswith((".", "_")))

    def read(self, name: str) -> bytes:
        return (self._root / name).read_bytes()

    def remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def lock(self, name: str) -> AbstractContextManager[object]:
        return FileLock(self._root / "locks" / name)

    def _read_table(self, name: str, columns: list[str] | None) -> pl.DataFrame:
        # Through one handle, so that a file replaced meanwhile is still read whole.
        with (self._root / name).open("rb") as file:
            return pl.read_parquet(file, columns=columns)

    def _replace(self, name: str, data: bytes) -> None:
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._draft() as draft:
            draft.write_bytes(data)
            _flush_to_disk(draft)
            draft.replace(path)
        _flush_to_disk(path.parent)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        if not self._tidied:
            self._drafts.mkdir(exist_ok=True)
            self._remove_abandoned_drafts()
            self._tidied = True
        draft = self._drafts / uuid.uuid4().hex
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def _remove_abandoned_drafts(self) -> None:
        for draft in self._drafts.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()


def open_folder(url: str) -> Folder:
    path = url.removeprefix("file://")
    if not is_url(path):
        return LocalFolder(path)
    if not url.startswith(("s3://", "s3a://")):
        raise UsageError(f"{url}: a store is a local folder or an s3:// URL")
    try:
        from dertrust.store.s3 import S3Folder
    except ImportError as error:
        raise UsageError(f"{url}: a store on S3 needs s3fs; install the extra `s3`") from error
    return S3Folder(url)


def _flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
