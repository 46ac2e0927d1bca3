"""A store on S3, where a put is atomic and a lock is a lease kept up by conditional puts."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl
import pyarrow.parquet as pq
from botocore.exceptions import BotoCoreError
from s3fs import S3FileSystem
from s3fs.utils import FileExpired

from dertrust.store.folder import Folder, StoreError

# A lock that nobody has renewed for this long belongs to a process that died.
LEASE_SECONDS = 20.0
# Up to this size, one request for the whole file is quicker than one for each column.
SMALL_FILE_BYTES = 2**20
_POLL_SECONDS = 0.2
_LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


class S3Folder(Folder):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._s3 = S3FileSystem(use_listings_cache=False)
        self._leases: list[_Lease] = []

    def names(self, subfolder: str) -> list[str]:
        try:
            with self._reaching():
                paths = self._s3.find(self.url_of(subfolder))
        except FileNotFoundError as error:
            raise StoreError(f"{self.url}: there is no such bucket") from error
        return sorted(f"{subfolder}/{path.rpartition('/')[2]}" for path in paths)

    def read(self, name: str) -> bytes:
        with self._reaching():
            return bytes(self._s3.cat_file(self.url_of(name)))

    def remove(self, name: str) -> None:
        with self._reaching():
            self._s3.rm_file(self.url_of(name))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with self._reaching(), _Lease(self._s3, self.url_of(f"locks/{name}")) as lease:
            self._leases.append(lease)
            try:
                yield
            finally:
                self._leases.remove(lease)

    def _replace(self, name: str, data: bytes) -> None:
        if not all(lease.is_safe for lease in self._leases):
            raise StoreError(f"{self.url}: the lock could not be renewed in time; run again")
        with self._reaching():
            self._s3.pipe_file(self.url_of(name), data)

    def _read_table(self, name: str, columns: list[str] | None) -> pl.DataFrame:
        if columns:
            # Only those columns' bytes are fetched, unless a writer replaces the file meanwhile.
            with (
                self._reaching(),
                suppress(FileExpired),
                self._s3.open(self.url_of(name), cache_type="none") as file,
            ):
                if file.size <= SMALL_FILE_BYTES:
                    return pl.read_parquet(file.read(), columns=columns)
                return pl.DataFrame(pq.ParquetFile(file, pre_buffer=False).read(columns))
        return pl.read_parquet(self.read(name), columns=columns)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, PermissionError) as error:
            raise StoreError(
                f"cannot reach {self.url}: {error}; check the credentials and AWS_ENDPOINT_URL"
            ) from error


class _Lease:
    """An object that its holder keeps rewriting. No two hosts' clocks are ever compared."""

    def __init__(self, s3: S3FileSystem, url: str) -> None:
        self._s3, self._url = s3, url
        self._tag = ""
        self._renewed = 0.0
        self._released = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    @property
    def is_safe(self) -> bool:
        """Whether a write that starts now has half a lease in which to land."""
        return time.monotonic() - self._renewed < LEASE_SECONDS / 2

    def __enter__(self) -> "_Lease":
        watched, since = None, time.monotonic()
        while not self._claim(IfNoneMatch="*"):
            time.sleep(_POLL_SECONDS)
            with suppress(FileNotFoundError):
                tag = self._s3.info(self._url, refresh=True)["ETag"]
                if tag != watched:
                    watched, since = tag, time.monotonic()
                elif time.monotonic() - since > LEASE_SECONDS and self._claim(IfMatch=tag):
                    break
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._keeper.join()
        # Otherwise it may be another's by now, and if not, it runs out by itself.
        if self.is_safe:
            self._s3.rm_file(self._url)

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 10):
            with suppress(OSError, BotoCoreError):
                self._claim(IfMatch=self._tag)

    def _claim(self, **condition: str) -> bool:
        asked = time.monotonic()
        try:
            answer = self._s3.pipe_file(self._url, uuid.uuid4().bytes, **condition)
        except OSError as error:
            response = getattr(error.__cause__, "response", {})
            if response.get("Error", {}).get("Code") in _LOST_RACE:
                return False
            raise
        self._tag, self._renewed = answer["ETag"], asked
        return True
