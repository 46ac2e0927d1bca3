"""Where the tasks of one run leave their shares of a telemetry source for each other.

A share is filed under the files that it was worked out from. If other files turn out to be needed,
as when another run has added some, it is not found, and the work is done again.
"""

from collections.abc import Sequence

from dertrust.pipeline.storing.versions import Copy
from dertrust.readers.telemetry.shares import Share, ShareRecords
from dertrust.store import Store
from dertrust.store.ledger import digest


class SharedWork:
    def __init__(self, store: Store, run: str, feed: str, share: Share) -> None:
        self._folder, self.share = store.folder, share
        self._prefix = f"shards/{run}_{digest(feed)}"

    def put(self, copies: Sequence[Copy], records: ShareRecords) -> None:
        name = self._name(copies, self.share.number)
        # A task that was killed may have left half of it.
        self._folder.remove(name)
        self._folder.create(name, records.to_bytes())

    def get(self, copies: Sequence[Copy]) -> list[ShareRecords] | None:
        names = [self._name(copies, number) for number in range(self.share.of)]
        try:
            return [ShareRecords.from_bytes(self._folder.read(name)) for name in names]
        except FileNotFoundError:
            return None

    def is_done(self, number: int) -> bool:
        return f"{self._prefix}_{number}.done" in self._folder.sizes("shards")

    def mark_done(self) -> None:
        self._folder.create(f"{self._prefix}_{self.share.number}.done", b"")

    def clear(self) -> None:
        for name in self._folder.sizes("shards"):
            if name.startswith(self._prefix):
                self._folder.remove(name)

    def _name(self, copies: Sequence[Copy], number: int) -> str:
        files = digest(repr([(copy.path, copy.size, copy.checksum) for copy in copies]))
        return f"{self._prefix}_{number}_{files}.zip"
