"""Input files, local or behind an fsspec URL: finding them and reading their bytes."""

import gzip
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from dertrust.errors import RefusedError, UsageError
from dertrust.files.limits import MAX_FILE_BYTES, MEGABYTE, check_size, unpacked_limit

Location = str | os.PathLike[str]

# What `zipfile` raises for a damaged archive, an unknown way of packing and a missing password.
ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, RuntimeError),
)

_GZIP_MAGIC = b"\x1f\x8b"
_URL = re.compile(r"[a-z][a-z0-9+]+://")
# Hidden files, editors' locks and backups, and what Windows and macOS leave in folders.
_CLUTTER = re.compile(r"\..*|~\$.*|.*~|#.*#|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE)


@dataclass(frozen=True)
class Refusal:
    """An input that was not scored. With `part` or `row`, only that much of it."""

    source: str
    cause: str
    row: int | None = None
    part: str | None = None

    def __str__(self) -> str:
        row = None if self.row is None else f"row {self.row}"
        return f"{', '.join(filter(None, (self.source, self.part, row)))}: {self.cause}"


class NotFound(Refusal):
    """Nothing is at the path."""


@dataclass(frozen=True, slots=True)
class InputFile:
    source: str
    size: int
    # Seconds since the epoch; 0 where the file system keeps no time.
    modified: float

    @property
    def name(self) -> str:
        """The file's name, as it would be when unpacked."""
        name = self.source.rpartition("/")[2]
        return name[:-3] if name.lower().endswith(".gz") else name

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.name.rpartition(".")
        return dot + suffix.lower() if dot else ""

    @contextmanager
    def open(self, only_start: bool = False) -> Iterator[IO[bytes]]:
        """The unpacked bytes as a stream. A failure to read them becomes a `RefusedError`."""
        check_size("its size", self.size, MAX_FILE_BYTES)
        try:
            with self.open_stored() as stored:
                packed = stored.read(2) == _GZIP_MAGIC
                stored.seek(0)
                yield self._unpacked(stored, only_start) if packed else stored
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise RefusedError(f"damaged or unfinished gzip file ({error})") from error
        except OSError as error:
            raise RefusedError(_refusal(self.source, error).cause) from error

    def read(self, most: int = -1) -> bytes:
        with self.open(only_start=0 <= most <= MEGABYTE) as stream:
            return stream.read(most)

    def open_stored(self) -> IO[bytes]:
        """The bytes as they are stored, packed or not. All reading goes through here."""
        if is_url(self.source):
            filesystem, path = _filesystem_of(self.source)
            return cast(IO[bytes], filesystem.open(path, "rb"))
        # Making a Path would cost more than reading a small log.
        return open(self.source, "rb", buffering=8192)  # noqa: PTH123

    def _unpacked(self, stored: IO[bytes], only_start: bool) -> IO[bytes]:
        # A dry run finds an oversized or cut file before any of it is held or scored.
        stream = gzip.GzipFile(fileobj=stored)
        while not only_start and stream.read(MEGABYTE):
            check_size("its unpacked size", stream.tell(), unpacked_limit(self.size))
        stream.seek(0)
        return cast(IO[bytes], stream)


@contextmanager
def library_errors(cause: str, *errors: type[Exception]) -> Iterator[None]:
    """Around a library that parses the user's bytes: its `errors` become a `RefusedError`."""
    try:
        yield
    except BaseException as error:
        # Each library written in Rust has a class of its own for a panic, and few export it.
        if not (isinstance(error, errors) or type(error).__name__ == "PanicException"):
            raise
        detail = str(error).partition("\n")[0]
        raise RefusedError(f"{cause} ({detail})") from error


def is_clutter(name: str) -> bool:
    return _CLUTTER.fullmatch(name) is not None


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def find_files(
    paths: Iterable[Location], skip: Location | None = None
) -> tuple[list[InputFile], list[Refusal]]:
    """Every file at or under `paths`, once each, and the places that could not be searched.

    The local folder `skip` is left out, so that a store may lie among its input.
    """
    files: list[InputFile] = []
    refusals: list[Refusal] = []
    seen: set[object] = set()
    if skip is not None and Path(skip).is_dir():
        status = Path(skip).stat()
        seen.add((status.st_dev, status.st_ino))
    for location in paths:
        path = os.fspath(location)
        for found in _find_remote(path, seen) if is_url(path) else _find_local(path, seen):
            if isinstance(found, Refusal):
                refusals.append(found)
            else:
                files.append(found)
    return files, refusals


def input_file(path: Location) -> InputFile:
    """The one file at `path`."""
    files, refusals = find_files([path])
    if refusals:
        raise RefusedError(str(refusals[0]))
    if len(files) != 1:
        raise RefusedError(f"{os.fspath(path)}: a folder, where one file is needed")
    return files[0]


def named_file(path: str) -> InputFile:
    """As `input_file`, for a path on the command line, where a wrong one is a wrong call."""
    try:
        return input_file(path)
    except RefusedError as error:
        raise UsageError(str(error)) from error


def _find_local(path: str, seen: set[object]) -> Iterator[InputFile | Refusal]:
    try:
        status = os.stat(path)  # noqa: PTH116
        # Links are followed. Meeting each file and folder once also ends a loop of links.
        identity = (status.st_dev, status.st_ino or path)
        if identity in seen:
            return
        seen.add(identity)
        if stat.S_ISREG(status.st_mode):
            yield InputFile(path, status.st_size, status.st_mtime)
        elif stat.S_ISDIR(status.st_mode):
            for name in sorted(os.listdir(path)):  # noqa: PTH208
                if not is_clutter(name):
                    yield from _find_local(f"{path.rstrip('/')}/{name}", seen)
        else:
            yield Refusal(path, "a pipe, socket or device, not a regular file")
    except OSError as error:
        yield _refusal(path, error)


def _find_remote(url: str, seen: set[object]) -> Iterator[InputFile | Refusal]:
    filesystem, root = _filesystem_of(url)
    try:
        filesystem.invalidate_cache()
        entries = filesystem.find(root, detail=True)
        if not entries:
            filesystem.info(root)
    except Exception as error:  # Each storage library raises errors of its own.
        yield _refusal(url, error)
        return
    for path, entry in sorted(entries.items()):
        source = filesystem.unstrip_protocol(path)
        hidden = any(map(is_clutter, path.removeprefix(root).split("/")))
        if not (hidden or path.endswith("/") or source in seen):
            seen.add(source)
            changed = entry.get("LastModified") or entry.get("mtime") or entry.get("created") or 0
            seconds = changed.timestamp() if hasattr(changed, "timestamp") else changed
            yield InputFile(source, entry["size"], seconds)


def _filesystem_of(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    try:
        filesystem, path = url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UsageError(f"{url}: {error}") from error
    return filesystem, path


def _refusal(source: str, error: Exception) -> Refusal:
    if isinstance(error, FileNotFoundError):
        return NotFound(source, "no such file or folder")
    return Refusal(source, f"cannot be read: {getattr(error, 'strerror', None) or error}")
