"""Brings a store of format 1 to format 2, in one commit. Keys and rows stay as they are."""

import logging
import re
import zlib
from pathlib import Path

import polars as pl

from dertrust.store.copies import COPY_SCHEMA
from dertrust.store.folder import Folder, StoreError
from dertrust.store.journal import STORE_FORMAT, Journal
from dertrust.store.ledger import DOCUMENTS, LEDGER_SCHEMA, digest
from dertrust.store.paths import Paths
from dertrust.store.schema import STORED_SCHEMA, UNDATED

logger = logging.getLogger(__name__)

_FILES_TRIED = 200
_NUMBERED = re.compile(r"(.+)_(\d{5})\.parquet")

q = pl.col


def from_format_1(journal: Journal, paths: Paths) -> None:
    folder = journal.folder
    with journal.transaction() as manifest:
        if manifest.format == STORE_FORMAT:
            return  # Another process has just done it.
        manifest.format = STORE_FORMAT
        for name in (
            *folder.sizes("summaries"),
            *folder.sizes("standing"),
            *folder.sizes("review"),
        ):
            data = folder.read(name)
            manifest.files[name] = [len(data), zlib.crc32(data), 0]
        # Format 1 took every row of a later run than its last summary's for news.
        told = Path(max(folder.sizes("summaries"), default="")).stem
        if told:
            manifest.facts |= {"latest_summary": told, "told": {"run": told, "generation": 0}}
        added = {"arrived": q("run")}
        added["generation"] = (q("run") > told).cast(pl.Int64)

        ledger = _migrated_ledger(journal, added)
        undated = set[str]()
        for name in folder.sizes("scores"):
            rows = _with_folders(_read(folder, name), ledger).with_columns(**added)
            # A file that the ledger has forgotten shows it too: it got the time of its reading.
            began = q("run").str.head(15).str.to_datetime("%Y%m%dT%H%M%S", strict=False)
            misdated = pl.coalesce("misdated", q("received") > began.dt.epoch("s") + 1, False)
            rows = rows.with_columns(q("modified").fill_null(q("received")), misdated=misdated)
            journal.write_table(name, _as(rows, STORED_SCHEMA))
            undated.update(rows.select(_file_name("source")).to_series() if UNDATED in name else ())
        for name in _lost_scores(set(folder.sizes("scores")), undated, ledger):
            # No file has this size and checksum, so each run names it until it is given up.
            manifest.files[name] = [1, 0, 0]
        for name in folder.sizes("copies"):
            copies = _read(folder, name).with_columns(file="telemetry/" + q("key"))
            checksums = pl.Series([_checksum(folder, file) for file in copies["file"]])
            dates = ledger.select("modified", "misdated", key="origin")
            copies = copies.join(dates, on="key", how="left", maintain_order="left").with_columns(
                q("misdated").fill_null(False),
                q("modified").fill_null(q("received")),
                checksum=checksums,
                arrived=pl.lit(""),
                dated_end="end",
            )
            journal.write_table(name, _as(copies, COPY_SCHEMA))
        manifest.facts["anchors"] = _anchors(ledger["path"], paths)
    logger.info("%s now has store format %s.", folder.url, STORE_FORMAT)


def _migrated_ledger(journal: Journal, added: dict[str, pl.Expr]) -> pl.DataFrame:
    """Gives what the other tables need to know of each `origin`."""
    # Format 1 gave a file with no date, or with one in the future, the time of its reading.
    misdated = (q("modified") <= 0) | (q("modified") > q("received"))
    added = added | {"misdated": misdated}
    pieces = [LEDGER_SCHEMA.to_frame()]
    for name in journal.folder.sizes("ledger"):
        pieces.append(_as(_read(journal.folder, name).with_columns(**added), LEDGER_SCHEMA))
        journal.write_table(name, pieces[-1])
    ledger = pl.concat(pieces)
    origins = [digest(text) for text in ledger["key"] + ledger["digest"]]
    kept = ledger.select("path", "feed", "refused", "last", "modified", "misdated")
    return kept.with_columns(origin=pl.Series(origins, dtype=pl.String))


def _lost_scores(names: set[str], undated: set[str], ledger: pl.DataFrame) -> list[str]:
    """Format 1 had no list of its files. But it numbered each month's from 0, and a month in which
    a log or a table ends has records, unless that file has `undated` ones."""
    read = ledger.filter(q("feed") == DOCUMENTS, ~q("refused")).drop_nulls("last")
    months = read.filter(~_file_name("path").is_in(list(undated)))["last"].dt.strftime("%Y-%m")
    expected = {f"scores/{month}_00000.parquet" for month in months.unique()}
    for found in filter(None, map(_NUMBERED.fullmatch, names)):
        expected.update(f"{found[1]}_{number:05d}.parquet" for number in range(int(found[2])))
    return sorted(expected - names)


def _file_name(column: str) -> pl.Expr:
    return q(column).str.extract(r"([^/]*)$")


def _with_folders(rows: pl.DataFrame, ledger: pl.DataFrame) -> pl.DataFrame:
    """Format 1 kept only a guess at each row's sender. The ledger has the folder itself."""
    rows = rows.join(
        ledger.select("origin", "path", "modified", "misdated"),
        on="origin",
        how="left",
        maintain_order="left",
    )
    # It knows only the last version of a file, but an earlier one had the same path.
    earlier = rows.filter(q("path").is_null(), q("kind") != "telemetry")["source"].unique()
    tails = {source: "/" + source.rpartition("./")[2].lstrip("/") for source in earlier}
    paths = {source: _only_path_ending(tail, ledger) for source, tail in tails.items()}
    path = q("path").fill_null(q("source").replace_strict(paths, default=None).cast(pl.String))
    return rows.with_columns(place=pl.coalesce(path.str.replace(r"[^/]*$", ""), "place", "origin"))


def _only_path_ending(tail: str, ledger: pl.DataFrame) -> str | None:
    found = ledger.filter(("/" + q("path")).str.ends_with(tail))["path"].unique()
    return found[0] if len(found) == 1 else None


def _anchors(known: pl.Series, paths: Paths) -> dict[str, str]:
    """The project may have been moved already, which shows where its files are now found."""
    anchors: dict[str, str] = {}
    for path in known.unique().sort().gather_every(len(known) // _FILES_TRIED + 1):
        cuts = [at + 1 for at, mark in enumerate(path) if mark == "/"]
        found = (
            (up, path[:cut])
            for up, above in paths.above.items()
            for cut in cuts
            if path[:cut] == above or Path(above + path[cut:]).is_file()
        )
        anchors.setdefault(*next(found, ("", "")))
    return {up: anchor for up, anchor in anchors.items() if up}


def _read(folder: Folder, name: str) -> pl.DataFrame:
    try:
        return pl.read_parquet(folder.read(name))
    except pl.exceptions.PolarsError as error:
        raise StoreError(f"{folder.url_of(name)} is damaged; restore it from a backup") from error


def _as(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    return rows.cast({n: schema[n] for n in schema if n in rows.columns}).match_to_schema(
        schema, missing_columns="insert", extra_columns="ignore"
    )


def _checksum(folder: Folder, name: str) -> int:
    try:
        return zlib.crc32(folder.read(name))
    except FileNotFoundError:
        # The first run then names the file as missing.
        return 0
