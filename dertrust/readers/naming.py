"""Names a record that states no DER or period after its sheet, member, email or file.

The frames here have `place`, which is the index of a record's part in `parts`.
"""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.parsing import dates
from dertrust.readers.parts import UNIT_NAME, Part
from dertrust.readers.text.identity import with_file_identity, with_identity

_WORDS_OF_NO_PLACE = (
    "sheet|tabelle|table|title|page|part|copy|attachment|forwarded|body|text|data|logs?|reports?|exports?"
    "|records?|rows|items|values|results?|summary|overview|details?|totals?|all|fleet|units|ders"
    "|inverters|turbines|daily|weekly|monthly|days?|week|month|today|yesterday|current|previous"
    "|old|new|draft|final|corrected|corrections?|energy|hours|messages|q|v|rev"
)
_NO_NAME = re.compile(
    r"(?:\.[a-z]\w{0,7})+$|^[#\w ]+: *|^\d\d?$|(?<![^\W_])(?:"
    rf"{dates.DAY}|{dates.COMPACT_DAY}|{dates.WEEK}|{dates.MONTH}|{dates.MONTH_NAME}(?: \d\d?)?"
    rf"|(?<![a-z]-){dates.YEAR}|(?:{_WORDS_OF_NO_PLACE})(?:[ _]?\d\d?)?)(?![^\W_])",
    re.IGNORECASE,
)
_IDENTITY = ("der_id", "period_start")


def by_place(names: Iterable[str | None]) -> pl.Expr:
    """For each record, the one of `names` that belongs to its part."""
    # A file's name need not be valid UTF-8.
    valid = [name and re.sub("[\ud800-\udfff]", "\ufffd", name) for name in names]
    return pl.lit(pl.Series(valid, dtype=pl.String)).gather(pl.col("place"))


def unit_named(part: Part) -> str | None:
    """The unit that a sheet, member, folder or title is named for."""
    for label in map(_cleaned, reversed(part.labels)):
        if found := UNIT_NAME.search(label):
            return found[0] if label.count(" ") > 1 else label
    return None


def outdone_parts(records: pl.DataFrame, parts: Sequence[Part]) -> set[int]:
    """The places of the parts whose records are dropped, because they were read twice.

    An email's body and attachments are read one by one, and also joined as one text. The joined
    text is kept only if it gives one record that holds all that the separate readings do, and more.
    """
    places = {part: place for place, part in enumerate(parts)}
    wholes = [part for part in parts if part.joins]
    involved = [places[each] for part in wholes for each in (part, *part.joins) if each in places]
    rows = records.filter(pl.col("place").is_in(involved)).select(
        "place", *_IDENTITY, *QUANTITY_NAMES
    )
    found: dict[Part, list[set[tuple[str, object]]]] = {}
    for row in rows.iter_rows(named=True):
        part = parts[row.pop("place")]
        found.setdefault(part, []).append({item for item in row.items() if item[1] is not None})
    outdone = set()
    for whole in wholes:
        together, *apart = (found.get(part, []) for part in (whole, *whole.joins))
        is_one = len(together) == 1 and all(len(each) <= 1 for each in apart)
        if is_one and all(part in places for part in whole.joins):
            facts = [each[0] for each in apart if each]
            # Several attachments with the same figures are several records, not one.
            ignored = _IDENTITY if len(whole.joins) > 2 else ()
            adds = all(any(key not in ignored for key, _ in together[0] - each) for each in facts)
            if adds and all(each <= together[0] for each in facts):
                outdone |= {places[part] for part in whole.joins}
                continue
        outdone.add(places[whole])
    return outdone


def with_outer_identity(records: pl.DataFrame, parts: Sequence[Part]) -> pl.DataFrame:
    """Fills what a part's records lack from its email, its own file's name and the outermost's."""
    source, written = records["source"], records["der_id"]
    # A date in an attachment's name wins over the email's date, but the email's DER wins over a
    # name that is guessed from the attachment's.
    records = with_file_identity(
        records.with_columns(source=by_place([part.path for part in parts]))
    )
    if any(part.cover for part in parts):
        cover = by_place([part.cover or "" for part in parts])
        covered = records.with_columns(
            der_id=written,
            who=cover,
            when=cover,
            marked=by_place([_only_unit(part.cover or "") for part in parts]),
            name=pl.lit(None, pl.String),
            reader=pl.lit("slm"),
        )
        records = with_identity(covered).with_columns(records["reader"]).select(records.columns)
    return with_file_identity(records.with_columns(source))


def with_namesakes_apart(records: pl.DataFrame, parts: Sequence[Part]) -> pl.DataFrame:
    """Where two parts of a file give one name and period, the parts are named for sites. Where
    they give no name, they are named for the units."""
    paths = records.group_by("source").agg(pl.col("place").unique())["place"]
    labels: list[str | None] = [None] * len(parts)
    for places in paths.to_list():
        # The folders and the file that all the parts share tell none apart.
        shared = set.intersection(*({*parts[place].labels} for place in places))
        for place in places:
            own = (_cleaned(label) for label in parts[place].labels if label not in shared)
            unit = unit_named(parts[place])
            labels[place] = " ".join(dict.fromkeys(n for n in own if n and n != unit)) or None
    label = by_place(labels)
    label = pl.when(label.ne_missing(pl.col("der_id"))).then(label)
    repeats = pl.col("label").drop_nulls().n_unique().over("source", "site", *_IDENTITY) > 1
    has_name, told_apart = pl.col("der_id").is_not_null(), pl.col("repeats").any()
    site = pl.when(has_name & told_apart.over("source", has_name)).then("label")
    der_id = pl.when(told_apart.over("source", has_name)).then("label")
    return (
        records.with_columns(label=label)
        .with_columns(repeats=repeats)
        .with_columns(site=pl.coalesce("site", site), der_id=pl.coalesce("der_id", der_id))
        .drop("label", "repeats")
    )


def _cleaned(label: str) -> str:
    """A name less its suffix, its dates, and the words that name neither a unit nor a site."""
    return " ".join(_NO_NAME.sub("", label).strip(" .,_-–()").split())


def _only_unit(text: str) -> str | None:
    names = set(UNIT_NAME.findall(text))
    return names.pop() if len(names) == 1 else None
