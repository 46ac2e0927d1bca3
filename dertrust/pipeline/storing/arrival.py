"""A file as a run takes it: its bytes read once, and set against what the ledger knows."""

import hashlib
import io
import re
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from email.utils import mktime_tz, parseaddr, parsedate_tz
from typing import IO

from dertrust.files.finding import InputFile, Refusal, is_url
from dertrust.files.limits import MAX_FILE_BYTES, MEGABYTE
from dertrust.store import Store
from dertrust.store.ledger import Entry

_DOWNLOADS_AT_ONCE = 16
_EMAIL_HEAD_BYTES = 65_536


def new_run() -> str:
    """A name that sorts after those of the runs that began earlier."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}"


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

    @property
    def author(self) -> str | None:
        sent_by = _email_header(self.file, "From")
        return (parseaddr(sent_by)[1].lower() or None) if sent_by else None


def take_files(
    store: Store, feed: str, files: Sequence[InputFile], run: Run, hold: int
) -> list[Arrival]:
    """Reads each file for its digest, and keeps its bytes if there are at most `hold` of them."""

    def take(file: InputFile, previous: Entry | None) -> Arrival:
        return _compared(file, _new_entry(store, feed, file, previous, run), previous, run, hold)

    known = store.ledger.entries(feed, files)
    if not any(is_url(file.source) for file in files[:1]):
        return list(map(take, files, known, strict=True))
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        return list(pool.map(take, files, known))


def _new_entry(store: Store, feed: str, file: InputFile, previous: Entry | None, run: Run) -> Entry:
    now = time.time()
    misdated = not 0 < file.modified <= now
    received = now if misdated else file.modified
    return Entry(
        key=store.ledger.key_of(feed, file),
        feed=feed,
        path=store.paths.lasting(file.source),
        size=file.size,
        modified=file.modified,
        digest="",
        # A new version follows the old one, even if it was copied with an older date.
        received=max(received, previous.received + 1e-3) if previous else received,
        misdated=misdated,
        arrived=run.name,
        run=run.name,
        night=run.night,
    )


def _compared(
    file: InputFile, entry: Entry, previous: Entry | None, run: Run, hold: int
) -> Arrival:
    try:
        file, start, entry.digest = _read(file, previous.size if previous else 0, hold)
    except OSError as error:
        refusal = Refusal(file.source, f"cannot be read: {error.strerror or error}")
        entry.note(refusal)
        return Arrival(file, entry, previous, refusal=refusal)
    if not previous or entry.digest != previous.digest:
        # Mail is often saved in bulk, so its files' dates say nothing of its order.
        if not previous and 0 < (sent := _time_sent(file)) <= entry.received:
            entry.received, entry.misdated = sent, False
        continues = previous is not None and start == previous.digest
        return Arrival(file, entry, previous, continues, needs_scoring=True)
    if run.again or previous.causes:
        # It keeps its date and its days, since its rows stay even if it is refused this time.
        entry = replace(previous, modified=file.modified, run=run.name, generation=None)
        entry.refused, entry.causes = False, None
        return Arrival(file, entry, previous, continues=True, needs_scoring=True)
    return Arrival(file, replace(previous, modified=file.modified), previous, continues=True)


def _email_header(file: InputFile, name: str) -> str:
    if not (isinstance(file, HeldFile) and file.suffix == ".eml"):
        return ""
    head = re.split(r"\n\r?\n", file.data[:_EMAIL_HEAD_BYTES].decode("utf-8-sig", "replace"))[0]
    found = re.search(rf"(?im)^{name}:(.*(?:\n[ \t].*)*)", head)
    return " ".join(found[1].split()) if found else ""


def _time_sent(file: InputFile) -> float:
    """0 unless it is an email with a date."""
    try:
        sent = parsedate_tz(_email_header(file, "Date"))
        return mktime_tz(sent) if sent else 0
    except ValueError, OverflowError:
        return 0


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
