"""What a file's folder and name show: who sent it, and which other files it may correct."""

import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from dertrust.files.finding import is_url
from dertrust.parsing import dates

_DATE = re.compile(
    rf"(?<![0-9])(?:{dates.DAY}|{dates.COMPACT_DAY}|{dates.WEEK}|{dates.MONTH})"
    r"(?:[t -]?[0-2][0-9](?:[-.:]?[0-5][0-9]){1,2}z?)?(?![0-9])",
    re.IGNORECASE,
)
# A date in a folder for each of its parts: 2026/06/01, or year=2026/month=6.
_NESTED_DATE = re.compile(
    rf"(?<=/)(?:year=)?{dates.YEAR}/(?:month=)?(?:0?[1-9]|1[0-2])/(?:(?:day=)?[0-3]?[0-9]/)?"
)
_MARKS = r"corrected|correction|fixed|final|revised|updated|amended|(?:v|rev)\d+"
_REVISION = re.compile(rf"(?<![^\W_])(?:{_MARKS})(?![^\W_])")
_VERSION = re.compile(rf"[-_ .]?\(\d+\)(?=\.)|[-_ .](?:{_MARKS})(?=[. (])|\.gz$")
_SUFFIX = re.compile(r"\.[a-z]{3,5}(?:\.gz)?(?=/|$)")


def full_folder(folder: str) -> str:
    """Absolute, with no links, and with a slash at its end."""
    if not (folder.startswith("/") or is_url(folder)):
        folder = f"{os.getcwd()}/{folder}"  # noqa: PTH109
    return _resolved(folder)


@lru_cache(maxsize=4096)
def sender_of(folder: str, deliveries: tuple[str, ...] = ()) -> str:
    """A full folder without its dates, and without the folders that match `deliveries`."""
    names = (
        _DATE.sub("", name.replace("_", "-")).strip("-. ")
        for name in _NESTED_DATE.sub("", folder).split("/")
        if not any(fnmatchcase(name.lower(), pattern.lower()) for pattern in deliveries)
    )
    return "/".join(filter(None, names))


def unrevised_name(path: str) -> str:
    """The same for the versions of one file, such as `export.csv` and `export_v2.csv`."""
    return _VERSION.sub("", path.rpartition("/")[2].lower())


def revision_of(path: str) -> str:
    """The marks by which a sender says that a file revises another. The `(1)` of a copy is none."""
    return " ".join(_REVISION.findall(path.rpartition("/")[2].lower()))


def series_of(name: str) -> str:
    """The same for names that differ only by dates, suffixes, and marks of a revision or a copy.

    Other numbers count, since `plant1.csv` and `plant2.csv` may well be of two sites.
    """
    stem = _SUFFIX.sub("", _VERSION.sub("", name.lower())).replace("_", "-")
    return " ".join(re.findall(r"\w+", _REVISION.sub(" ", _DATE.sub(" ", stem))))


@lru_cache(maxsize=4096)
def _resolved(folder: str) -> str:
    return (folder if is_url(folder) else os.path.realpath(folder)).rstrip("/") + "/"
