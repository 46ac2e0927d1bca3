"""Keeps other DERs out of a page that goes to one DER's owner."""

import json
import re
from collections.abc import Callable, Iterable

import polars as pl

from dertrust.fleet.identity import SITE_SEPARATOR
from dertrust.store import Store

WITHHELD = "(withheld: it concerns other DERs too)"
# A name such as `7` cannot be told from a figure or a year.
_TOO_PLAIN = re.compile(r"\d{0,4}")
_DOCUMENT = ["source", "origin", "row"]

Words = tuple[str, ...]
q = pl.col

FILE_NAME = q("source").str.extract(r"([^/\\]*)$")


def redacted(records: pl.DataFrame, store: Store, der_id: str, all_ders: pl.Series) -> pl.DataFrame:
    """Without folders, the lines of logs shared with other DERs, or any text that names one."""
    names_another = _name_finder(der_id, set(all_ders.drop_nulls()) - {der_id})
    is_shared = q("origin").is_in(records["origin"].implode()) & q("der_id").ne_missing(der_id)
    shared = store.rows(columns=_DOCUMENT, where=is_shared).unique().with_columns(shared=True)
    records = records.join(
        shared, on=_DOCUMENT, how="left", nulls_equal=True, maintain_order="left"
    ).with_columns(
        # A table's evidence is one cell, but a document's line may hold a neighbour's figures.
        shared=q("shared").fill_null(False) & (q("reader") != "table"),
        source=FILE_NAME,
    )

    def own(text: str | None, is_shared: bool = False) -> str | None:
        return WITHHELD if text and (is_shared or names_another(text)) else text

    def own_evidence(text: str | None, is_shared: bool) -> str:
        found = json.loads(text or "{}").items()
        return json.dumps({n: e | {"excerpt": own(e["excerpt"], is_shared)} for n, e in found})

    def own_abstentions(text: str | None, is_shared: bool) -> str:
        return json.dumps({n: own(why, is_shared) for n, why in json.loads(text or "{}").items()})

    def rewritten(name: str, rewrite: Callable[..., str | None], *more: str) -> pl.Series:
        return pl.Series(name, [rewrite(*row) for row in records[[name, *more]].rows()], pl.String)

    return records.with_columns(
        *(rewritten(name, own) for name in ("source", "notes", "reason")),
        rewritten("evidence", own_evidence, "shared"),
        rewritten("abstained", own_abstentions, "shared"),
    )


def _name_finder(der_id: str, others: Iterable[str]) -> Callable[[str], bool]:
    """Whether a text holds another DER's name, in any letter case and with any punctuation."""
    own = _spellings([der_id])
    names = own | {name for name in _spellings(others) if not _TOO_PLAIN.fullmatch("".join(name))}
    # Longest first, so that the owner's `T1-B` is not taken for the neighbour's `T1`.
    sizes = sorted({len(name) for name in names}, reverse=True)

    def names_another(text: str) -> bool:
        words, at = _words(text), 0
        while at < len(words):
            name = next((words[at : at + n] for n in sizes if words[at : at + n] in names), ())
            if name and name not in own:
                return True
            at += len(name) or 1
        return False

    return names_another


def _spellings(der_ids: Iterable[str]) -> set[Words]:
    """At its own site, `north/T2` is written `T2`."""
    return {
        _words(written)
        for der_id in der_ids
        for written in (der_id, der_id.rpartition(SITE_SEPARATOR)[2])
    }


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))
