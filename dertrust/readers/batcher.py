"""Reads logs and tables in batches: small files share the reader's cost, and large ones stream."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.limits import MEGABYTE
from dertrust.files.table import Table
from dertrust.parsing.periods import ENDS_ON_DATE, with_settled_ends
from dertrust.readers import naming
from dertrust.readers.batch import Batch
from dertrust.readers.parts import Outcome, Part
from dertrust.readers.routing import Claims, Opener, Piece
from dertrust.readers.tables.holds import PIECE_ROWS, Rows
from dertrust.readers.text.identity import with_file_identity
from dertrust.readers.text.reading import Mode, Reader

logger = logging.getLogger(__name__)

_BATCH_CHARACTERS = 16 * MEGABYTE
# The parts of one file are compared with each other, so they may overfill a batch this many times.
_OVERFILL = 10
_PASSED_OVER_SHOWN = 20


@dataclass
class _Pending:
    """Documents and records that wait for a batch to fill. A `place` is an index in `parts`."""

    parts: list[Part] = field(default_factory=list)
    # The file of each part, and the files of which no more is to come.
    files: list[Outcome] = field(default_factory=list)
    finished: list[Outcome] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    text_places: list[int] = field(default_factory=list)
    frames: list[pl.DataFrame] = field(default_factory=list)
    # The share of a full batch that is waiting, by rows or by size.
    fullness: float = 0
    # Whether a range's end date counts is decided from all the rows of its table, so the batch
    # does not end within this part.
    undecided: Part | None = None

    def add(self, file: Outcome, part: Part, content: str | Rows) -> None:
        if not self.parts or self.parts[-1] is not part:
            self.parts.append(part)
            self.files.append(file)
        place = len(self.parts) - 1
        if isinstance(content, str):
            self.texts.append(content)
            self.text_places.append(place)
            rows, size = 1, len(content)
        else:
            self.frames.append(content.frame.with_columns(place=pl.lit(place, pl.Int64)))
            if ENDS_ON_DATE in content.frame and content.frame[ENDS_ON_DATE].any():
                self.undecided = part
            rows, size = content.frame.height, int(content.frame.estimated_size())
        self.fullness += max(rows / PIECE_ROWS, size / _BATCH_CHARACTERS)

    def to_frame(self) -> pl.DataFrame:
        """Documents (with `text`) and records (without), each with its place and row."""
        whole = pl.DataFrame(
            {"text": self.texts, "place": self.text_places},
            schema={"text": pl.String, "place": pl.Int64},
        ).with_columns(row=pl.lit(None, pl.Int64))
        return pl.concat([whole, *self.frames], how="diagonal_relaxed")


class RecordBatcher:
    """Its batches hold records in input order, not yet judged."""

    def __init__(self, reader_folder: Path, labels: Mapping[str, str], mode: Mode) -> None:
        self._reader = Reader(reader_folder, labels)
        self._labels = labels
        self._mode = mode

    def of_files(self, files: Iterable[InputFile], claims: Claims | None = None) -> Iterator[Batch]:
        """The members and attachments that `claims` accepts are handed on unread."""
        openers = ((Opener(file.source, self._labels, claims), file) for file in files)
        return self._batches((opener.outcome, opener.pieces(file)) for opener, file in openers)

    def of_table(self, table: Table, source: str) -> Iterator[Batch]:
        opener = Opener(source, self._labels)
        return self._batches([(opener.outcome, opener.table_pieces(table))])

    def _batches(self, files: Iterable[tuple[Outcome, Iterator[Piece]]]) -> Iterator[Batch]:
        filled, passed_over = _fill(files), 0
        # The next files are read while Polars, which frees the interpreter, works on these.
        with ThreadPoolExecutor(1) as pool:
            pending = next(filled, None)
            while pending:
                coming = pool.submit(next, filled, None)
                records, unsure = self._records(pending)
                refusals: list[Refusal] = []
                for refused, passed in map(Outcome.settle, pending.finished):
                    refusals += refused
                    for each in passed[: max(0, _PASSED_OVER_SHOWN - passed_over)]:
                        logger.info("passed over %s", each)
                    passed_over += len(passed)
                claimed = [p.claimed for file in pending.finished for p in file.parts if p.claimed]
                # A table that was held whole is handed on in pieces, as judging takes much memory.
                while pending.undecided and records.height > PIECE_ROWS:
                    yield Batch(records.head(PIECE_ROWS), [])
                    records = records.slice(PIECE_ROWS)
                yield Batch(records, refusals, unsure, claimed)
                pending = coming.result()
        if passed_over > _PASSED_OVER_SHOWN:
            logger.info("passed over %d more that hold no record", passed_over - _PASSED_OVER_SHOWN)

    def _records(self, pending: _Pending) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The records, and the documents to review. Each part is told what came of it."""
        parts = pending.parts
        sources = naming.by_place(file.source for file in pending.files)
        names = naming.by_place(part.name for part in parts)
        units = naming.by_place(naming.unit_named(part) if part.labels else None for part in parts)
        is_whole = names.is_null()
        # The readers take a missing DER or date from the file's name, but a part's own name must go
        # first. A slash at the end hides the file's name until `with_outer_identity` has its turn.
        unnamed = pl.when(is_whole).then(sources).otherwise(sources + "/")
        frame = pending.to_frame().with_columns(source=unnamed)
        is_document = pl.col("text").is_not_null()
        read, unsure = self._read(frame.filter(is_document))
        tabled = frame.filter(~is_document)
        if tabled.height:
            tabled = with_file_identity(with_settled_ends(as_records(tabled), pl.col("place")))
        records = pl.concat([read, tabled], how="diagonal_relaxed").drop("text")
        records = records.with_columns(
            source=sources, part=names, der_id=pl.coalesce("der_id", units)
        )
        unsure = unsure.with_columns(source=sources, part=names)
        unread = unsure.filter(pl.col("abstained").is_null())
        for place, row, text in unread.select("place", "row", "text").iter_rows():
            parts[place].note_unread(row, text)
        if any(part.name for part in parts):
            outdone = naming.outdone_parts(records, parts)
            for place in outdone:
                parts[place].is_read_with_others = True
            counts = ~pl.col("place").is_in(outdone)
            inner = naming.with_outer_identity(records.filter(~is_whole, counts), parts)
            inner = _with_namesakes_apart(inner, parts)
            records = pl.concat([records.filter(is_whole), inner], how="diagonal_relaxed")
            unsure = unsure.filter(counts)
        names = pl.col("der_id").append(pl.col("site"))
        ders = records.group_by("place").agg(names.drop_nulls().unique())
        for place, found in ders.iter_rows():
            parts[place].has_record = True
            pending.files[place].ders.update(found)
        return records.sort("place", "row", maintain_order=True), unsure.drop("place")

    def _read(self, documents: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The documents' records, and the documents with no record or with an abstention."""
        given = [
            name for name in documents.columns if name.startswith(("der_", "period_", "notes"))
        ]
        if documents.is_empty():
            records = RECORD_SCHEMA.to_frame().with_columns(document=pl.lit(0, pl.UInt32))
        else:
            records = self._reader.read(documents.select("text", "source", *given), mode=self._mode)
        outcomes = records.group_by(pl.col("document").cast(pl.UInt32)).agg(
            pl.col("layout", "abstained").drop_nulls().first(), has_record=True
        )
        unsure = (
            documents.select("place", "row", "text")
            .with_row_index("document")
            .join(outcomes, on="document", how="left", maintain_order="left")
            .filter(pl.col("has_record").is_null() | pl.col("abstained").is_not_null())
            .select("place", "row", "layout", "abstained", "text")
        )
        carried = documents.select("place", "row", pl.selectors.matches("^(site|stands_alone)$"))
        return records.with_columns(carried[records["document"]]), unsure


def _with_namesakes_apart(records: pl.DataFrame, parts: list[Part]) -> pl.DataFrame:
    """As `naming.with_namesakes_apart`, but snapshots are told apart only by their folders, since
    an archive may hold a file for each snapshot of one counter."""
    is_snapshot = pl.col("running").eq_missing(True) & pl.col("der_id").is_not_null()
    others = naming.with_namesakes_apart(records.filter(~is_snapshot), parts)
    if others.height == records.height:
        return others
    folders = [replace(part, labels=part.labels[:-1]) for part in parts]
    return pl.concat([others, naming.with_namesakes_apart(records.filter(is_snapshot), folders)])


def _fill(files: Iterable[tuple[Outcome, Iterator[Piece]]]) -> Iterator[_Pending]:
    """Full batches from the files' pieces. A large file runs over several."""
    pending = _Pending()
    for file, pieces in files:
        for part, content in pieces:
            pending.add(file, part, content)
            if (
                pending.fullness >= (_OVERFILL if part.name else 1)
                and part is not pending.undecided
            ):
                yield pending
                pending = _Pending()
        pending.finished.append(file)
        if pending.fullness >= 1:
            yield pending
            pending = _Pending()
    if pending.finished:
        yield pending
