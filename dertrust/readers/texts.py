"""The text behind a file's records, for the commands that show or correct one document."""

from collections.abc import Mapping

from dertrust.errors import RefusedError, UsageError
from dertrust.files.finding import InputFile, find_files
from dertrust.readers.routing import contents


def named_file(path: str) -> InputFile:
    files, refusals = find_files([path])
    if len(files) != 1:
        raise UsageError(str(refusals[0]) if refusals else f"{path}: name one file, not a folder")
    return files[0]


def document_texts(file: InputFile, labels: Mapping[str, str]) -> dict[int | None, str]:
    """Each document by its row. A file that is one document has no row."""
    texts: dict[int | None, str] = {}
    try:
        for piece in contents(file, labels):
            if isinstance(piece, str):
                texts[None] = piece
            elif "text" in piece.frame.columns:
                texts.update(piece.frame.select("row", "text").iter_rows())
    except RefusedError as error:
        raise RefusedError(f"{file.source}: {error}") from error
    return texts


def one_document(file: InputFile, labels: Mapping[str, str], row: int | None) -> str:
    texts = document_texts(file, labels)
    if row is None and len(texts) == 1:
        return next(iter(texts.values()))
    if row not in texts:
        rows = sorted(number for number in texts if number is not None)
        hint = f"choose one with --row, from {rows[0]} to {rows[-1]}" if rows else "leave out --row"
        raise UsageError(
            f"{file.source}: {hint}"
            if texts
            else f"{file.source} is a table of figures, not a document for the reader"
        )
    return texts[row]
