"""Limits on input, set well above real use, so that a runaway file is refused and not loaded."""

from dertrust.errors import RefusedError

MEGABYTE = 2**20

MAX_FILE_BYTES = 4096 * MEGABYTE
# A packed file may grow to the larger of these two, and never beyond MAX_FILE_BYTES.
UNPACKED_ALLOWANCE_BYTES = 256 * MEGABYTE
MAX_PACKING_RATIO = 200
# A zip archive or an email, with all that is nested in it.
MAX_CONTAINER_BYTES = 1024 * MEGABYTE
MAX_MEMBERS = 200_000
MAX_DEPTH = 10
# Forms that must be held whole. CSV, JSON Lines and Parquet are read in blocks.
MAX_JSON_BYTES = 128 * MEGABYTE
MAX_EMAIL_BYTES = 64 * MEGABYTE
# The reader takes about a minute of two cores for this much text.
MAX_DOCUMENT_BYTES = 8 * MEGABYTE
MAX_SHEET_CELLS = 20_000_000
MAX_PARQUET_ROWS = 100_000_000
MAX_LINE_BYTES = 8 * MEGABYTE
MAX_COLUMNS = 16_384
MAX_NESTING = 100
MAX_JSON_CONTAINERS = 5_000_000
MAX_BAD_ROWS = 1_000_000


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_FILE_BYTES, max(UNPACKED_ALLOWANCE_BYTES, MAX_PACKING_RATIO * packed_bytes))


def check_size(what: str, size: int, limit: int, remedy: str = "split the file") -> None:
    if size > limit:
        raise RefusedError(f"{what} is over the limit of {limit // MEGABYTE:,} MB; {remedy}")


def check_line_length(length: int) -> None:
    check_size("the length of a line", length, MAX_LINE_BYTES, "check that it is a log or table")


def check_count(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise RefusedError(f"it has {count:,} {what}, over the limit of {limit:,}")
