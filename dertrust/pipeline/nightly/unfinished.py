"""Tells the files that are complete from those that are still being written."""

import os
import time
from collections.abc import Iterable

from dertrust.files.finding import InputFile, is_url

SETTLE_SECONDS = 10
# What upload tools call a file until it is complete.
_UNFINISHED_SUFFIXES = {".part", ".partial", ".filepart", ".tmp", ".crdownload", ".uploading"}


def has_unfinished_name(file: InputFile) -> bool:
    return file.suffix in _UNFINISHED_SUFFIXES


def still_changing(files: Iterable[InputFile], seconds: float) -> set[str]:
    """Watches the youngest files until they are `seconds` old, and names those that changed."""
    now = time.time()
    # An object appears on S3 only when it is complete.
    young = [f for f in files if now - f.modified < seconds and not is_url(f.source)]
    if young:
        time.sleep(min(seconds, max(file.modified for file in young) + seconds - now))
    return {file.source for file in young if has_changed(file)}


def has_changed(file: InputFile) -> bool:
    """Whether a local file has changed or gone since it was listed."""
    if is_url(file.source):
        return False
    try:
        status = os.stat(file.source)  # noqa: PTH116 (a Path would cost more than the call)
    except OSError:
        return True
    return (status.st_size, status.st_mtime) != (file.size, file.modified)
