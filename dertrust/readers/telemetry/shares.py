"""Several processes can each work out a share of a source's cohorts. Joined, the shares give what
one process would."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from typing import NamedTuple, Self

import polars as pl

from dertrust.files.finding import Refusal


class Share(NamedTuple):
    """Counted from 0."""

    number: int = 0
    of: int = 1


@dataclass(frozen=True)
class SourceRecords:
    # RECORD_SCHEMA, then `hourly` and `latitude`, which are null unless `eg` is to be learned.
    records: pl.DataFrame
    # By position among the files given: those of which nothing could be used.
    refused_files: dict[int, Refusal]
    # Likewise the weather files and event logs that only lack the readings they are joined to.
    unjoined_files: dict[int, Refusal]
    # The rest: rows, sheets and DERs that are left out.
    refused_parts: list[Refusal]

    @property
    def refusals(self) -> list[Refusal]:
        return [*self.refused_files.values(), *self.unjoined_files.values(), *self.refused_parts]


@dataclass(frozen=True)
class ShareRecords:
    """Whether a file is of any use shows only once all shares are known."""

    records: pl.DataFrame
    # For each file: its path, what reading it refused, and its DERs that got no record.
    paths: list[str]
    unread: list[list[Refusal]]
    left_out: list[list[Refusal]]
    # The positions of the files that have gone into a record, and of those with none to join.
    used: list[int]
    unjoined: list[int]

    def to_bytes(self) -> bytes:
        saved = io.BytesIO()
        with zipfile.ZipFile(saved, "w") as archive:
            with archive.open("records", "w", force_zip64=True) as member:
                member.write(self.records.write_ipc(None, compression="lz4").getvalue())
            _, *about = vars(self).values()
            archive.writestr("about", json.dumps(about, default=astuple))
        return saved.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            paths, *refusals, used, unjoined = json.loads(archive.read("about"))
            unread, left_out = ([[Refusal(*r) for r in file] for file in by] for by in refusals)
            records = pl.read_ipc(archive.read("records"))
        return cls(records, paths, unread, left_out, used, unjoined)


def joined_shares(shares: Sequence[ShareRecords]) -> SourceRecords:
    records = pl.concat(share.records for share in shares)
    result = SourceRecords(
        records.sort("site", "der_id", "period_start", maintain_order=True), {}, {}, []
    )
    used = {position for share in shares for position in share.used}
    unjoined = {position for share in shares for position in share.unjoined}
    for position, path in enumerate(shares[0].paths):
        left_out = chain.from_iterable(share.left_out[position] for share in shares)
        # Cohorts end in no fixed order.
        in_order = sorted(left_out, key=lambda each: (each.row or 0, str(each)))
        refusals = list(dict.fromkeys([*shares[0].unread[position], *in_order]))
        if position in unjoined:
            cause = "it is joined to readings that are not among the inputs, or are refused"
            result.unjoined_files[position] = Refusal(path, cause)
        elif refusals and position not in used:
            result.refused_files[position] = refusals.pop(0)
        result.refused_parts.extend(refusals)
    return result
