"""Keeps other DERs out of a page that goes to one DER's owner."""

import json
import re
from collections.abc import Callable

import polars as pl

from dertrust.store import Store

WITHHELD = "(withheld: it concerns other DERs too)"
# A name such as `7` cannot be told from a figure or a date.
_TOO_PLAIN = r"^[\d\W]{0,4}$"

q = pl.col


def redacted(records: pl.DataFrame, store: Store, der_id: str) -> pl.DataFrame:
    """Without folders, the lines of logs shared with other DERs, or any text that names one."""
    others = store.rows(columns=["der_id", "source", "row"], where=q("der_id").ne_missing(der_id))
    # A table's evidence is one cell, but a document's line may hold a neighbour's figures.
    shared = others.select("source", "row").unique().with_columns(shared=True)
    records = records.join(
        shared, on=["source", "row"], how="left", nulls_equal=True, maintain_order="left"
    ).with_columns(
        shared=q("shared").fill_null(False) & q("reader").is_in(["lookup", "slm"]),
        source=q("source").str.extract(r"([^/\\]*)$"),
    )
    names_another = _name_finder(der_id, others["der_id"].drop_nulls().unique(), records)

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


def _name_finder(der_id: str, others: pl.Series, records: pl.DataFrame) -> Callable[[str], bool]:
    """Whether a text holds another DER's name as a whole word, in any letter case."""
    columns = ("source", "notes", "reason", "evidence", "abstained")
    text = " ".join(records.select(columns).unpivot()["value"].drop_nulls()).lower()
    own_name = der_id.lower()
    # At a site, `north/T2` is written `T2`. JSON may have escaped any name that is not plain.
    names = {
        written
        for name in others.str.to_lowercase()
        for written in (name, name.rpartition("/")[2])
        if not re.match(_TOO_PLAIN, written) and (written in text or _may_be_escaped(written))
    }
    own_names = {own_name, own_name.rpartition("/")[2]}
    # Longest first, so that the owner's `T1-B` is not taken for the neighbour's `T1`.
    choices = "|".join(map(re.escape, sorted(names | own_names, key=len, reverse=True)))
    whole_name = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])")
    return lambda line: not own_names.issuperset(whole_name.findall(line.lower()))


def _may_be_escaped(name: str) -> bool:
    return json.dumps(name) != f'"{name}"'
