"""Reads, without the model, documents whose labels are all known.

A document qualifies only if nothing is left besides its labelled figures but dates, the DER's
name and punctuation. Any other word could change what a figure means, so it goes to the model.
"""

from collections.abc import Mapping

import polars as pl

from dertrust.core.quantities import (
    DISTRACTORS,
    QUANTITIES,
    UNIT_BY_SPELLING,
    UNIT_FACTORS,
    label_key,
)
from dertrust.parsing import dates
from dertrust.parsing.units import find_unit, split_label
from dertrust.readers.text.choosing import CERTAIN, EXCERPT_REACH, MENTION_SCHEMA
from dertrust.readers.text.identity import DER_LIKE, NAME_KEYS, TAG
from dertrust.readers.text.lexer import POINT_MAY_GROUP, label_pattern

_FIELDS = QUANTITIES | DISTRACTORS
_STANDARD = {label: field.name for field in _FIELDS.values() for label in field.labels}
# Expected generation (EG).
_STANDARD |= {f"{field.meaning} {field.name}": field.name for field in _FIELDS.values()}
_STANDARD_BY_KEY = {label_key(label): name for label, name in _STANDARD.items()}
_UNIT = "|".join(sorted((word for word in UNIT_BY_SPELLING if " " not in word), key=len)[::-1])
_EDGE = r"(?-u:\b)"
_MASK = "\0"
_HARMLESS_WORDS = (
    "info|scada|data|log|metrics?|solar|wind|pv|der|type|id|system|timestamp|time|ts|date|day|week"
    "|month|period|start|end|from|to|utc|source|tag|parameter|monthly|daily|weekly|summary|report"
)
_HARMLESS_PIECES = (
    rf"""[ \t\r\n{_MASK}"',;:=|/_{{}}\[\]()-]""",
    rf"{dates.DAY}(?:T{dates.TIME})?|{dates.TIME}|{dates.MONTH}|{dates.WEEK}",
    rf'(?:{NAME_KEYS})"?: ?"[ !#-~]*"',
    rf"(?:\b{TAG}|\b{DER_LIKE}(?:_[a-z]+)+)(?:\b|\.{_MASK})|\b1[0-9]{{9}}\b",
    rf"(?:{_HARMLESS_WORDS})(?:_?(?:{_HARMLESS_WORDS}))?\b",
)
_HARMLESS = f"(?i-u)^(?:{'|'.join(_HARMLESS_PIECES)})*$"
# A figure that runs on, or a tag that puts the figures in another scope.
_SUSPECT = (
    rf"(?i-u){_MASK}[.,:/-]?[0-9]|prev|last|prior|ytd|mtd|budget|target"
    r"|\b(?:p[59]0|q[1-4]|fy[0-9]+)\b"
)


def without_units(labels: Mapping[str, str]) -> dict[str, str]:
    """A fleet's labels without the units that end them, which are read like any other unit."""
    parts = {label: split_label(label) for label in labels}
    return {
        label if unit in (None, "h", "count") else bare: labels[label]
        for label, (bare, unit) in parts.items()
    }


def quantity_of_label(
    label: str, labels: Mapping[str, str] | None = None
) -> tuple[str, str | None] | None:
    """The quantity that a standard label or one of `labels` names, and the unit that ends it."""
    found = _field_of_label(label, _names_by_key(labels) if labels else _STANDARD_BY_KEY)
    return found if found and found[0] in QUANTITIES else None


def _names_by_key(labels: Mapping[str, str]) -> dict[str, str]:
    own = {label_key(label): name for label, name in without_units(labels).items()}
    return _STANDARD_BY_KEY | own


def _field_of_label(label: str, names: Mapping[str, str]) -> tuple[str, str | None] | None:
    bare, unit = split_label(label)
    name = names.get(label_key(bare)) or names.get(label_key(label))
    return (name, unit) if name else None


def _since(mark: str, text: pl.Expr) -> pl.Expr:
    return text.str.split(mark).list.last()


class Lookup:
    def __init__(self, labels: Mapping[str, str]) -> None:
        self._names = _names_by_key(labels)
        # The standard labels are English. Under a fleet's own, `1.234` is left to the model's path.
        doubtful = pl.all_horizontal(pl.col("text").str.contains(sign) for sign in POINT_MAY_GROUP)
        self._may_be_ambiguous = doubtful if labels else pl.lit(False)
        known = label_pattern([*_STANDARD, *without_units(labels)])
        self._pair = (
            rf"(?i){_EDGE}(?P<label>(?:{known})(?:[ _]?[(\[]?(?:{_UNIT})[)\]]?)?)"
            r"""(?P<between>\)?["']?(?:,? "?value"?[:=] ?| *(?:[:=|,;\t]|->) *| +)"?)"""
            r"(?P<number>-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2})?)"
            rf"(?:[ ,;|\t]{{0,3}}(?P<unit>{_UNIT}))?{_EDGE}"
        )

    def read(self, documents: pl.DataFrame) -> pl.DataFrame:
        """The mentions of those `documents` (`document`, `text`) that need no model."""
        text, masked = pl.col("text"), pl.col("masked")
        pairs = (
            documents.lazy()
            .select("document", "text", masked=text.str.replace_all(self._pair, _MASK))
            .filter(
                masked.str.contains(_HARMLESS),
                ~masked.str.contains(_SUSPECT),
                masked.str.contains(_MASK, literal=True),
                ~text.str.contains(_MASK, literal=True),
                ~self._may_be_ambiguous,
                # JSON that was cut short.
                ~(text.str.starts_with("{") & ~text.str.strip_chars_end().str.ends_with("}")),
            )
            .select(
                "document",
                pair=text.str.extract_all(self._pair),
                gap=masked.str.split(_MASK).list.slice(
                    0, masked.str.count_matches(_MASK, literal=True)
                ),
            )
            .explode("pair", "gap")
            .collect(engine="in-memory")
        )
        return self._mentions(pairs) if pairs.height else pl.DataFrame(schema=MENTION_SCHEMA)

    def _mentions(self, pairs: pl.DataFrame) -> pl.DataFrame:
        pair, gap, lead = pl.col("pair"), pl.col("gap"), pl.col("lead")
        # With every digit a zero, a million pairs come down to a few hundred shapes.
        pairs = pairs.with_columns(shape=pair.str.replace_many(list("123456789"), ["0"]))
        if any(character.isdigit() for key in self._names for character in key):
            pairs = pairs.with_columns(shape=pair)
        pair_start = (gap.str.len_chars() + pair.str.len_chars()).cum_sum().over("document")
        start = pair_start.cast(pl.Int64) - pair.str.len_chars() + lead
        before = pl.col("before")
        mixed = pl.col("unit").is_null().n_unique().over("document", "dimension") > 1
        return (
            pairs.lazy()
            .join(self._shapes(pairs["shape"]).lazy(), on="shape", maintain_order="left")
            .with_columns(start=start, before=_since("\n", _since(", ", gap)))
            .filter(pl.col("quantity").is_not_null())
            # A figure that lacks the unit which its neighbours have may be cut, or in their unit.
            .filter(~(pl.col("misfit") | mixed).any().over("document"))
            .with_columns(
                pl.when(before.str.len_bytes() <= EXCERPT_REACH).then(before).fill_null("…")
            )
            .with_columns(
                end=pl.col("start") + pl.col("digits"),
                value=pair.str.slice(lead, pl.col("digits")).cast(pl.Float64) * pl.col("factor"),
                excerpt=before + pair,
                at=before.str.len_chars() + lead,
                flaw=None,
                logit=CERTAIN,
                other_logit=-CERTAIN,
                running=False,
                bare_figure=None,
                note=None,
            )
            .select(*MENTION_SCHEMA)
            .cast(MENTION_SCHEMA)
            .collect(engine="in-memory")
        )

    def _shapes(self, shapes: pl.Series) -> pl.DataFrame:
        rows = []
        unique = shapes.unique()
        for shape, parts in zip(unique, unique.str.extract_groups(self._pair), strict=True):
            name, labelled = _field_of_label(parts["label"], self._names) or ("", None)
            dimension = _FIELDS[name].dimension if name else "count"
            unit = find_unit(parts["unit"] or "") or labelled
            factor = UNIT_FACTORS[dimension].get(unit) if unit else 1.0
            rows.append(
                {
                    "shape": shape,
                    "quantity": name if name in QUANTITIES or not name else None,
                    "dimension": dimension,
                    "lead": len(parts["label"] + parts["between"]),
                    "digits": len(parts["number"]),
                    "unit": None if dimension == "count" else parts["unit"] or labelled,
                    "factor": factor or 1.0,
                    "misfit": not (name and factor),
                }
            )
        return pl.DataFrame(rows, schema_overrides={"quantity": pl.String, "unit": pl.String})
