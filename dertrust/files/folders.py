"""The folder that a file comes from, which tells a correction from another site's file."""

import os
import re
from functools import lru_cache

from dertrust.files.finding import is_url

_DATE = re.compile(
    r"(?<!\d)(?:20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|\d\d?[-_.]\d\d?[-_.]20\d\d|20\d\d[-_.]w?\d\d)"
    r"(?:[t_ -]?\d\d(?:[-_.:]?\d\d){1,2}z?)?(?!\d)"
)
# What is left of the name of a folder that holds one delivery: not `site2`, nor a plant's long id.
_DELIVERY = re.compile(
    r"\W*(?:night|day|week|month|year|date|dt|drop|batch|run|export|upload|delivery|v|rev"
    r"|corrected|corrections?)?[\W_]*\d{0,4}"
)
_NUMBERED_SITE = re.compile(r"\b(site|plant|park|farm|system)s?/(?=\d{1,3}/)")
_REVISION = re.compile(r"[-_ .](?:corrected|correction|fixed|final|(?:v|rev)\d+|\(\d+\))(?=\.)")


def full_folder(folder: str) -> str:
    """Absolute, with no links, and with a slash at its end."""
    if not (folder.startswith("/") or is_url(folder)):
        folder = f"{os.getcwd()}/{folder}"  # noqa: PTH109
    return _resolved(folder)


def place_of(path: str) -> str:
    """The file's folder, without the dates and numbers by which deliveries are told apart."""
    folder, slash, _ = path.rpartition("/")
    return _undated(full_folder(folder + slash))


def lineage_of(path: str) -> str:
    """Alike for the versions of one file, as for `1/export.csv` and `2/export_v2.csv`."""
    return f"{place_of(path)}/{_REVISION.sub('', path.rpartition('/')[2].lower())}"


@lru_cache(maxsize=4096)
def _resolved(folder: str) -> str:
    return (folder if is_url(folder) else os.path.realpath(folder)).rstrip("/") + "/"


@lru_cache(maxsize=4096)
def _undated(folder: str) -> str:
    parts = _NUMBERED_SITE.sub(r"\1", folder.lower()).split("/")
    names = (_DATE.sub("", part).strip("-_. ") for part in parts)
    return "/".join(name for name in names if not _DELIVERY.fullmatch(name))
