"""Which DER a name stands for. Every record, of telemetry too, gets its `der_id` by this rule."""

from collections.abc import Callable, Mapping

import polars as pl

from dertrust.fleet.spelling import plain_name, plain_spelling

SITE_SEPARATOR = "/"
# The DERs that a fleet file lists.
ROSTER_SCHEMA = pl.Schema(
    {"der_id": pl.String(), "rated_kw": pl.Float64(), "retired": pl.Boolean()}
)


def fleet_name(written: str, site: str | None, aliases: Mapping[str, str]) -> str:
    """The name with its site in front, or the DER of which that is an alias."""
    written, site = plain_name(written), site and plain_name(site)
    has_site = site is None or written.startswith(site + SITE_SEPARATOR)
    name = written if has_site else f"{site}{SITE_SEPARATOR}{written}"
    return aliases.get(name, name)


def identified(
    records: pl.DataFrame,
    aliases: Mapping[str, str],
    site_of: Callable[[str], str | None] | None = None,
    again: bool = False,
) -> pl.DataFrame:
    """The records with `site` and their fleet-wide `der_id`. `again` is for stored records."""
    # Readings must be joined by DER before there is a record, so telemetry has had its name.
    is_telemetry = pl.col("reader").eq_missing("telemetry")
    if site_of:
        sites = {path: site_of(path) for path in records["source"].drop_nulls().unique()}
        listed = pl.col("source").replace_strict(sites, default=None, return_dtype=pl.String)
        records = records.with_columns(
            site=pl.coalesce(pl.when(~is_telemetry).then(listed), "site")
        )
    records = records.with_columns(plain_spelling(pl.col("der_id", "site")))
    if not (aliases or records["site"].count()):
        return records
    aliases = {plain_name(alias): plain_name(name) for alias, name in aliases.items()}
    is_final = pl.col("der_id").is_in(list(aliases.values())) & (is_telemetry | again)
    written = pl.struct("der_id", site=pl.when(~is_final).then("site"))
    may_change = pl.col("site").is_not_null() | bool(aliases)
    pairs = records.filter(pl.col("der_id").is_not_null(), may_change).select(pair=written).unique()
    names = [fleet_name(pair["der_id"], pair["site"], aliases) for pair in pairs["pair"]]
    pairs = pairs.with_columns(name=pl.Series(names, dtype=pl.String))
    named = records.with_columns(pair=written).join(pairs, "pair", "left", maintain_order="left")
    return named.with_columns(der_id=pl.coalesce("name", "der_id")).drop("pair", "name")
