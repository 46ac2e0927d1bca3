"""A file as a run takes it: its bytes read once, and set against what the ledger knows."""

import hashlib
import io
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from typing import IO

from dertrust.files.finding import InputFile, Refusal
from dertrust.files.limits import MAX_FILE_BYTES, MEGABYTE
from dertrust.store.ledger import Entry, entry_key, path_of
from dertrust.store.store import new_run


@dataclass(frozen=True)
class Run:
    """One pass over some input, as the store records it."""

    name: str = field(default_factory=new_run)
    night: date = field(default_factory=lambda: datetime.now(UTC).date())
    # Whether a file is scored even if the same bytes have been scored before.
    again: bool = False


@dataclass(frozen=True, slots=True)
class HeldFile(InputFile):
    """An input file whose bytes are in memory."""

    data: bytes

    def open_stored(self) -> IO[bytes]:
        return io.BytesIO(self.data)


@dataclass(slots=True)
class Arrival:
    file: InputFile
    entry: Entry
    previous: Entry | None
    # Whether the file begins with all of its previous version, or is that version.
    continues: bool = False
    needs_scoring: bool = False
    # Why its bytes could not be read.
    refusal: Refusal | None = None


def take(file: InputFile, feed: str, previous: Entry | None, run: Run, hold: int) -> Arrival:
    """Reads the file for its digest, and keeps its bytes if there are at most `hold` of them."""
    path = path_of(file)
    received = min(file.modified or time.time(), time.time())
    if previous:
        # A correction follows what it corrects, even if it was copied with an older date.
        received = max(received, previous.received + 1e-3)
    entry = Entry(
        entry_key(feed, path),
        feed,
        path,
        file.size,
        file.modified,
        "",
        received,
        run.name,
        run.night,
    )
    try:
        file, start, entry.digest = _read(file, previous.size if previous else 0, hold)
    except OSError as error:
        refusal = Refusal(file.source, f"cannot be read: {error.strerror or error}")
        entry.note(refusal)
        return Arrival(file, entry, previous, refusal=refusal)
    if not previous or entry.digest != previous.digest:
        continues = previous is not None and start == previous.digest
        return Arrival(file, entry, previous, continues, needs_scoring=True)
    if run.again or previous.causes:
        entry.received, entry.night = previous.received, previous.night
        # Its rows stay in the store even if it is refused this time.
        entry.first, entry.last = previous.first, previous.last
        return Arrival(file, entry, previous, continues=True, needs_scoring=True)
    return Arrival(file, replace(previous, modified=file.modified), previous, continues=True)


def _read(file: InputFile, start_size: int, hold: int) -> tuple[InputFile, str, str]:
    """The file, the digest of its first `start_size` bytes, and that of them all."""
    if file.size > MAX_FILE_BYTES:
        # Whoever opens it will refuse it.
        return file, "", "oversized"
    hashed = hashlib.sha256()
    with file.open_stored() as stream:
        if file.size <= hold:
            data = stream.read(file.size)
            file = HeldFile(file.source, file.size, file.modified, data)
            stream = io.BytesIO(data)
        left = start_size
        while left and (block := stream.read(min(left, MEGABYTE))):
            hashed.update(block)
            left -= len(block)
        start = hashed.hexdigest()
        while block := stream.read(MEGABYTE):
            hashed.update(block)
    return file, start[:32], hashed.hexdigest()[:32]
