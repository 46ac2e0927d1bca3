"""What waits for a batch to fill, and what has come of each file so far."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.finding import Refusal
from dertrust.files.limits import MAX_BAD_ROWS, MEGABYTE
from dertrust.readers.routing import PIECE_ROWS, Rows

NO_RECORD = "no record found: it states none of the 11 quantities"
_BATCH_CHARACTERS = 16 * MEGABYTE


@dataclass(slots=True)
class Outcome:
    """What has come of one file so far."""

    source: str
    has_record: bool = False
    cause: str | None = None
    bad_rows: list[tuple[int, str]] = field(default_factory=list)

    def refusals(self) -> list[Refusal]:
        if self.has_record:
            rest = [Refusal(self.source, self.cause)] if self.cause else []
            return [Refusal(self.source, cause, row) for row, cause in sorted(self.bad_rows)] + rest
        faults = (f"row {row}: {cause}" for row, cause in self.bad_rows if cause != NO_RECORD)
        return [Refusal(self.source, self.cause or next(faults, NO_RECORD))]


@dataclass
class Pending:
    """Documents and records that wait for a batch to fill. `input` is a place in `inputs`."""

    inputs: list[Outcome] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    text_inputs: list[int] = field(default_factory=list)
    frames: list[pl.DataFrame] = field(default_factory=list)
    rows: int = 0
    characters: int = 0
    is_last: bool = False

    def add(self, content: str | Rows) -> None:
        place = len(self.inputs) - 1
        if isinstance(content, str):
            self.texts.append(content)
            self.text_inputs.append(place)
            self.rows += 1
            self.characters += len(content)
            return
        self.inputs[place].bad_rows += content.bad_rows
        if content.frame.height:
            self.frames.append(content.frame.with_columns(input=pl.lit(place, pl.Int64)))
            self.rows += content.frame.height
            self.characters += int(content.frame.estimated_size())

    @property
    def finished(self) -> list[Outcome]:
        """The inputs of which no more is to come."""
        return self.inputs if self.is_last else self.inputs[:-1]

    @property
    def is_full(self) -> bool:
        return self.rows >= PIECE_ROWS or self.characters >= _BATCH_CHARACTERS

    def to_frame(self) -> pl.DataFrame:
        """Documents (with `text`) and records (without), each with its source, input and row."""
        whole_files = pl.DataFrame(
            {"text": self.texts, "input": self.text_inputs},
            schema={"text": pl.String, "input": pl.Int64},
        ).with_columns(row=pl.lit(None, pl.Int64))
        # A file's name need not be valid UTF-8.
        names = [os.fsencode(each.source).decode(errors="replace") for each in self.inputs]
        return pl.concat([whole_files, *self.frames], how="diagonal_relaxed").with_columns(
            source=pl.lit(pl.Series(names)).gather(pl.col("input"))
        )


def fill(inputs: Iterable[tuple[str, Iterator[str | Rows]]]) -> Iterator[Pending]:
    """Full batches from each source's contents. A large file runs over several."""
    pending = Pending()
    for source, pieces in inputs:
        current = Outcome(source)
        pending.inputs.append(current)
        for piece in _until_refused(pieces, current):
            pending.add(piece)
            if pending.is_full:
                yield pending
                pending = Pending([current])
    if pending.inputs:
        pending.is_last = True
        yield pending


def _until_refused(pieces: Iterator[str | Rows], current: Outcome) -> Iterator[str | Rows]:
    try:
        for piece in pieces:
            yield piece
            if len(current.bad_rows) > MAX_BAD_ROWS:
                raise RefusedError(f"over {MAX_BAD_ROWS:,} rows are bad, so the rest was not read")
    except RefusedError as error:
        current.cause = str(error)
    except (Exception, pl.exceptions.PanicException) as error:
        # However odd one file is, the others are still scored.
        detail = str(error).partition("\n")[0]
        current.cause = f"could not be parsed ({type(error).__name__}: {detail})"
