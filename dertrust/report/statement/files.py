"""Writes a statement's files, but over nothing else."""

import io
import zipfile

import fsspec

from dertrust.errors import UsageError
from dertrust.incidents.statement import Statement
from dertrust.report.statement.page import page
from dertrust.report.statement.wording import MARK
from dertrust.report.statement.workbook import workbook

# The page names its generator before any text of a user's.
_HEAD_BYTES = 200


def write_statement(statement: Statement, html: str | None, xlsx: str | None) -> None:
    """Both are checked before either is written."""
    kinds = ((html, page, _is_page), (xlsx, workbook, _is_workbook))
    files = {}
    for name, make, is_statement in kinds:
        if not name:
            continue
        filesystem, path = fsspec.url_to_fs(name, auto_mkdir=True)
        if path in files:
            raise UsageError(f"{name} is given for both --html and --xlsx")
        if filesystem.exists(path):
            old = filesystem.cat_file(path) if filesystem.isfile(path) else None
            if old is None or (old and not is_statement(old)):
                raise UsageError(f"{name} exists and is no such statement; choose another name")
        files[path] = filesystem, make(statement)
    for path, (filesystem, data) in files.items():
        filesystem.pipe_file(path, data)


def _is_page(data: bytes) -> bool:
    return f'<meta name="generator" content="{MARK}">'.encode() in data[:_HEAD_BYTES]


def _is_workbook(data: bytes) -> bool:
    try:
        properties = zipfile.ZipFile(io.BytesIO(data)).read("docProps/core.xml")
    except zipfile.BadZipFile, KeyError:
        return False
    return f"<cp:category>{MARK}<".encode() in properties
