"""A store on S3.

A lock here is a lease, and a writer that stalls loses it without knowing. So the lock only saves
work. What keeps the store safe is that no file is ever replaced but by a conditional put.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from botocore.exceptions import BotoCoreError
from s3fs import S3FileSystem

from dertrust.store.folder import Folder, StoreError

# A lock that nobody has renewed for this long belongs to a process that died.
LEASE_SECONDS = 20.0

_POLL_SECONDS = 0.2
_LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}
# s3fs sends twice this much or more in parts, and then leaves the condition out.
_ONE_REQUEST_BYTES = 2**32
# A lock is given up by emptying it, since not every server can delete on a condition.
_FREE = b""


class S3Folder(Folder):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._s3 = S3FileSystem(use_listings_cache=False)
        self._honours_conditions = False

    def sizes(self, subfolder: str) -> dict[str, int]:
        try:
            with self._reaching():
                found = self._s3.find(self.url_of(subfolder), detail=True)
        except FileNotFoundError as error:
            raise StoreError(f"{self.url}: there is no such bucket") from error
        return {f"{subfolder}/{path.rpartition('/')[2]}": found[path]["size"] for path in found}

    def read(self, name: str) -> bytes:
        with self._reaching():
            return bytes(self._s3.cat_file(self.url_of(name)))

    def create(self, name: str, data: bytes) -> None:
        with self._reaching():
            self._s3.pipe_file(self.url_of(name), data)

    def remove(self, name: str) -> None:
        with self._reaching():
            self._s3.rm_file(self.url_of(name))

    def version(self, name: str) -> str | None:
        with self._reaching(), suppress(FileNotFoundError):
            return str(self._s3.info(self.url_of(name), refresh=True)["ETag"])
        return None

    def move(self, draft: str, name: str, version: str | None) -> bool:
        try:
            data = self.read(draft)
        except FileNotFoundError:
            # The writer that came next has dealt with it.
            return False
        moved = self._put_if(name, data, version) is not None
        self.remove(draft)
        return moved

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        name, released = f"locks/{name}", threading.Event()
        self._check_conditions()
        tag = self._acquire(name)

        def keep() -> None:
            nonlocal tag
            while not released.wait(LEASE_SECONDS / 10):
                with suppress(OSError, StoreError):
                    tag = self._put_if(name, uuid.uuid4().bytes, tag) or tag

        keeper = threading.Thread(target=keep, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            released.set()
            keeper.join()
            self._put_if(name, _FREE, tag)

    def _acquire(self, name: str) -> str:
        """The holder keeps rewriting the lock, so no two hosts' clocks are ever compared."""
        watched, since = None, time.monotonic()
        while True:
            tag = self.version(name)
            if tag != watched:
                watched, since = tag, time.monotonic()
            has_run_out = time.monotonic() - since > LEASE_SECONDS
            is_free = tag is None or has_run_out or self.read(name) == _FREE
            if is_free and (own := self._put_if(name, uuid.uuid4().bytes, tag)):
                return own
            time.sleep(_POLL_SECONDS)

    def _check_conditions(self) -> None:
        """Tries two puts that the server must turn down."""
        if not self._honours_conditions:
            name = "locks/probe"
            self._put_if(name, b"probe", None)
            if any(self._put_if(name, b"probe", version) for version in (None, f'"{"0" * 32}"')):
                raise StoreError(
                    f"{self.url}: the server ignores conditional puts, so two writers could "
                    "overwrite each other; keep the store on one that honours them, or on a disk"
                )
            self._honours_conditions = True

    def _put_if(self, name: str, data: bytes, version: str | None) -> str | None:
        """Writes the file only if it is at `version`, where None means that it must not exist.

        Gives the new version, or None if the condition failed.
        """
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        try:
            with self._reaching():
                url = self.url_of(name)
                return str(self._s3.pipe_file(url, data, _ONE_REQUEST_BYTES, **condition)["ETag"])
        except OSError as error:
            response = getattr(error.__cause__, "response", {})
            if response.get("Error", {}).get("Code") in _LOST_RACE:
                return None
            raise

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, PermissionError) as error:
            raise StoreError(
                f"cannot reach {self.url}: {error}; check the credentials and AWS_ENDPOINT_URL"
            ) from error
