"""Keeps other DERs out of a page that goes to one DER's owner."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import polars as pl

from dertrust.fleet.identity import SITE_SEPARATOR
from dertrust.fleet.spelling import plain_name
from dertrust.readers.parts import UNIT_NAME
from dertrust.store import Store

WITHHELD = "(withheld: it concerns other DERs too)"
# A name such as `7` cannot be told from a figure or a year.
_TOO_PLAIN = re.compile(r"(<\d{1,4}>)?")
_TIMESTAMP = re.compile(r"(?<=\d)T\d\d:")
_YEAR = re.compile(r"<(19|20)\d\d>")
# Where a quote is cut, fewer characters of a name than this do not give it away.
_LEAST_OF_A_NAME = 3
_DOCUMENT = ["source", "origin", "row"]

q = pl.col

FILE_NAME = q("source").str.extract(r"([^/\\]*)$")


class OtherNames:
    """The names and aliases of all DERs but one, in any letter case, punctuation and padding."""

    def __init__(self, der_id: str, ders: Iterable[str], aliases: Mapping[str, str]) -> None:
        owners = {name: name for name in (*ders, *aliases.values())} | dict(aliases)
        self._own = _spellings(name for name, owner in owners.items() if owner == der_id)
        others = _spellings(name for name, owner in owners.items() if owner != der_id)
        self._others = {name for name in others - self._own if not _TOO_PLAIN.fullmatch(name)}
        self._longest = max(map(len, self._own | self._others))
        self._other_numbers = {_number(name) for name in others - self._own}
        self._own_numbers = {_number(name) for name in self._own} - self._other_numbers

    def are_in(self, text: str) -> bool:
        # `Turbine 5` and `WTG05` may both be the store's `WT-5`, or a unit that it does not know.
        units = (_spelling(found[0]) for found in UNIT_NAME.finditer(text))
        if any(not self._may_be_own(unit) for unit in units):
            return True
        words, at = _words(_TIMESTAMP.sub(" ", text)), 0
        while at < len(words):
            # The longest counts, so that the owner's `T1-B` is not taken for the neighbour's `T1`.
            name, length, run = "", 1, ""
            for count, word in enumerate(words[at : at + self._longest], 1):
                run += word
                if run in self._own or run in self._others:
                    name, length = run, count
            if name in self._others:
                return True
            at += length
        return False

    def may_be_cut_from(self, quote: str) -> bool:
        """Whether a quote that was cut starts with the end of a name, or ends with its start."""
        words, (heads, tails) = _words(quote), self._pieces
        counts = range(1, min(len(words), self._longest) + 1)
        return any("".join(words[:n]) in tails or "".join(words[-n:]) in heads for n in counts)

    def kept_from(self, frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
        def own(column: str) -> pl.Series:
            texts = (WITHHELD if text and self.are_in(text) else text for text in frame[column])
            return pl.Series(column, texts, pl.String)

        return frame.with_columns(map(own, columns))

    def _may_be_own(self, unit: str) -> bool:
        number = _number(unit)
        is_dated = _YEAR.fullmatch(number) and number not in self._other_numbers
        is_own = any(name.startswith(unit) or name.endswith(unit) for name in self._own)
        return bool(is_own or is_dated or number in self._own_numbers)

    @cached_property
    def _pieces(self) -> tuple[set[str], set[str]]:
        """The starts and the ends of the others' names that the owner's name does not share."""

        def pieces(names: set[str], of_start: bool) -> set[str]:
            cuts = ((name, n) for name in names for n in range(_LEAST_OF_A_NAME, len(name)))
            found = {name[:n] if of_start else name[-n:] for name, n in cuts}
            return {piece for piece in found if not _TOO_PLAIN.fullmatch(piece)}

        heads, tails = (pieces(self._others, s) - pieces(self._own, s) for s in (True, False))
        return heads, tails


def redacted(records: pl.DataFrame, store: Store, der_id: str, others: OtherNames) -> pl.DataFrame:
    """The records without their files' folders, without quotes from logs that other DERs share,
    and without any text that names another DER."""
    is_shared = q("origin").is_in(records["origin"].implode()) & q("der_id").ne_missing(der_id)
    shared = store.rows(columns=_DOCUMENT, where=is_shared).unique().with_columns(shared=True)
    records = records.join(
        shared, on=_DOCUMENT, how="left", nulls_equal=True, maintain_order="left"
    ).with_columns(
        # A table's evidence is one cell, but a document's line may hold a neighbour's figures.
        shared=q("shared").fill_null(False) & (q("reader") != "table"),
        source=FILE_NAME,
    )
    quoting = dict.fromkeys(("evidence", "abstained", "reason"), pl.String)
    own = [_own_quotes(others, *row) for row in records.select(*quoting, "shared").iter_rows()]
    records = records.with_columns(*pl.DataFrame(own, quoting, orient="row"))
    return others.kept_from(records, "source", "notes", "reason")


def _own_quotes(
    others: OtherNames, evidence: str | None, abstained: str | None, reason: str, is_shared: bool
) -> tuple[str, str, str]:
    def own(found: dict[str, Any]) -> dict[str, Any]:
        text = found["excerpt"]
        # The first release cut its quotes anywhere, and did not say where their figure is.
        is_cut = "at" not in found or "…" in text
        if is_shared or others.are_in(text) or (is_cut and others.may_be_cut_from(text)):
            return {"excerpt": WITHHELD, "confidence": found["confidence"]}
        return found

    abstentions = json.loads(abstained or "{}")
    for name, why in abstentions.items():
        quote = why.partition("'")[2].rpartition("'")[0]
        if is_shared or others.are_in(why) or others.may_be_cut_from(quote):
            # The reason repeats why a figure was not read.
            abstentions[name], reason = WITHHELD, reason.replace(why.rstrip(". "), "withheld")
    excerpts = {name: own(found) for name, found in json.loads(evidence or "{}").items()}
    return json.dumps(excerpts), json.dumps(abstentions), reason


def _spellings(names: Iterable[str]) -> set[str]:
    """At its own site, `north/T2` is written `T2`."""
    return {
        _spelling(each) for name in names for each in (name, name.rpartition(SITE_SEPARATOR)[2])
    }


def _spelling(name: str) -> str:
    return "".join(_words(name))


def _number(spelling: str) -> str:
    """The last number in a name's spelling, such as `<5>`. Empty if it has none."""
    return "".join(re.findall(r"<\d+>", spelling)[-1:])


def _words(text: str) -> list[str]:
    """Runs of letters with no accents, and numbers in brackets: `WTG05` is `wtg` and `<5>`."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", plain_name(text)))
    runs = re.findall(r"[^\W\d_]+|\d+", plain.casefold())
    return [f"<{run.lstrip('0') or 0}>" if run.isdecimal() else run for run in runs]
