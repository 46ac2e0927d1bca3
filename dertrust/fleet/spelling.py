"""Names that look the same are the same name."""

from functools import lru_cache

import polars as pl


def plain_spelling(names: pl.Expr) -> pl.Expr:
    """macOS writes ü as two characters, and a name that is copied from a web page may hold
    no-break spaces and hyphens, or marks of no width."""
    visible = names.str.replace_all(r"[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "")
    spaced = visible.str.replace_all(r"\p{Zs}", " ").str.replace_all(r"[\u2010\u2011]", "-")
    return spaced.str.normalize("NFC")


@lru_cache(maxsize=65_536)
def plain_name(name: str) -> str:
    return name if name.isascii() else pl.select(plain_spelling(pl.lit(name))).item()
