"""One call of `dertrust score`, from its arguments to batches of rows."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain

from dertrust.core.records import ROW_SCHEMA
from dertrust.errors import UsageError
from dertrust.files.finding import InputFile, Location, NotFound, Refusal, find_files
from dertrust.files.frames import Frame
from dertrust.pipeline.scorer import Batch, Scorer


def score_inputs(
    inputs: Sequence[Location | Frame],
    scorer: Scorer,
    out: Location | None = None,
) -> Iterator[Batch]:
    """A wrong call raises `UsageError` here, before anything is scored or written."""
    frames = [each for each in inputs if isinstance(each, Frame)]
    paths = [os.fspath(each) for each in inputs if not isinstance(each, Frame)]
    if frames and out is not None:
        raise UsageError("a store keeps track of files: save the DataFrame and score that file")
    files, refusals = _files_at(paths, out)
    if not (files or frames) and all(isinstance(refusal, NotFound) for refusal in refusals):
        raise UsageError("\n".join(map(str, refusals)) or "there is nothing to score")
    batches: Iterator[Batch]
    if out is None:
        batches = scorer.score_files(files, frames)
    else:
        from dertrust.pipeline.storing.intake import score_into
        from dertrust.store import Store

        batches = score_into(Store(os.fspath(out), create=True), scorer, files)
    return chain([Batch(ROW_SCHEMA.to_frame(), refusals)], batches)


def _files_at(paths: list[str], out: Location | None) -> tuple[list[InputFile], list[Refusal]]:
    files, refusals = find_files(paths, skip=out)
    if not (files or refusals):
        refusals = [Refusal(path, "the folder holds no files") for path in paths]
    return files, refusals
