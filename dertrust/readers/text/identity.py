"""A record's DER, type and period: as given, else from its text, else from its file's name."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from dertrust.parsing import dates
from dertrust.parsing.numbers import is_missing
from dertrust.parsing.periods import ACCOUNTED_HOURS, with_settled_ends
from dertrust.parsing.units import is_unit
from dertrust.readers.text.columns import FIGURE
from dertrust.readers.text.periods import period_in_file_name, periods

# PV-07, WTG03, DER_SOLAR_001.
TAG = r"[A-Za-z]+(?:[-_][A-Za-z]+)*[-_]?[0-9][A-Za-z0-9]*(?:[-_][A-Za-z0-9]+)*"
LONE_TAG = rf"""(?:^|[\s\[|,;="'(])({TAG})"""
_DER_KEY = r"der(?:[ _-]?(?:id|name))?"
_OTHER_KEYS = (
    r"(?:asset|turbine|device|inverter|plant|site)(?:[ _-]?(?:id|name))?"
    r"|(?:unit|system)[ _-]?(?:id|name)"
)
NAME_KEYS = f"{_DER_KEY}|{_OTHER_KEYS}"
INVERTER = "invert[eo]r|onduleur|omvormer|wechselr|inversor"
DER_LIKE = r"(?i:pv|wt|inv|solar|wind|der|turb|wea|wec)"
# The headings of a column of names, likeliest first, and a header line that has one.
_NAME_COLUMNS = (
    _DER_KEY,
    r"(?:asset|turbine|device|inverter|unit)(?:[ _-]?(?:id|name))?",
    NAME_KEYS,
)
_NAME_HEADER = (
    rf'(?im)(?:^|\r)((?:[^\r\n:]*[,;\t|])?[> ]*"?(?:{NAME_KEYS}|unit)"? *'
    r"(?:[,;\t|][^\r\n:]*)?)(?:\r|$)"
)
# An email's header names its encoding, which the model may take for a tag.
_CHARSET = r"(?i)^(?:utf-?(?:8|16)|us-ascii|iso-8859-\d+|windows-125\d)$"
_SOLAR = (
    r"solar[a-z]*|pv|(?:ph|f)otovolta[a-z]*|panels?|irradiance|sun|sunlight|inv[-_]?[0-9]+|kwp|mppt"
    r"|solaires?|zonne[a-z]+"
)
_WIND = (
    r"wind(?:mill|farm|park|rad|kraft|molen|turbine|energie)?[a-z]?|turbines?|wtg?|wea|wec|nacelle|yaw"
    r"|e?oliennes?|eolic[ao]|aerogenera[a-z]+"
)
_TIME_IN_NAME = r"(?:T[0-9-]+Z?|[ -][0-2][0-9](?:[-.h]?[0-5][0-9]){1,2})?"
_GENERIC_WORDS = (
    "logs?|reports?|exports?|daily|weekly|monthly|status|summary|scada|data|emails?|mail|messages?"
    "|files?|docs?|documents?|part|batch|records?|samples?|tests?|copy|final|dump"
)


def with_identity(records: pl.DataFrame) -> pl.DataFrame:
    """Fill what was not given from the text, and then from the file's name."""
    who = pl.col("who")
    by_model = pl.when(~pl.col("marked").str.contains(_CHARSET)).then("marked")
    marked = pl.coalesce(_only_names_in_columns(records), by_model)
    named = _der_id(who, marked, pl.col("reader") == "lookup")
    found = without_blanks(_unescaped(records.select(pl.coalesce("name", named)).to_series()))
    records = records.with_columns(der_id=pl.coalesce("der_id", found)).with_columns(
        text_type=der_type(who, pl.col("der_id"))
    )
    hours = records.select(ACCOUNTED_HOURS).to_series()
    running = records.get_column("running", default=pl.repeat(False, len(hours), eager=True))
    records = _with_period(records, periods(records["when"], hours, running.fill_null(False)))
    typed = records.with_columns(der_type=pl.coalesce("der_type", "text_type"))
    return with_file_identity(typed.drop("marked"))


def with_file_identity(records: pl.DataFrame) -> pl.DataFrame:
    """Take what a record lacks of its DER, type and period from the name of its `source`."""
    lacking = pl.any_horizontal(pl.col("der_id", "der_type", "period_start").is_null())
    source = pl.when(lacking).then(pl.col("source"))
    if not records.select(source.count()).item():
        return with_settled_ends(records, pl.col("source"))
    stems = records.select(_file_stem(source)).to_series()
    # A month's report in a file named for its day of arrival does not cover that day. As a name
    # may always date the arrival, it never counts as a stated period.
    fits = pl.lit(records.select(ACCOUNTED_HOURS).to_series()) <= pl.col("period_hours") + 1
    period = period_in_file_name(stems).select(pl.when(fits).then(pl.all()))
    records = _with_period(records, period.with_columns(period_hours=None))
    return with_settled_ends(records, pl.col("source")).with_columns(
        der_id=pl.coalesce("der_id", _der_id_in_file_name(source)),
        der_type=pl.coalesce("der_type", der_type(pl.lit(stems), pl.col("der_id"))),
    )


def names_in_columns(text: str) -> Iterator[tuple[int, str]]:
    """The start and the DER of each row of figures, in the tables that are pasted into `text`."""
    end = 0
    for header in re.finditer(_NAME_HEADER, text):
        mark = max(",;\t|", key=header[1].count)
        cells = re.compile(rf'(?<![^{mark}]) *(?:"[^"]*"|[^{mark}]*)')
        headings = [cell.strip('"> ') for cell in cells.findall(header[1])]
        places = [
            i
            for keys in _NAME_COLUMNS
            for i, heading in enumerate(headings)
            if re.fullmatch(keys, heading, re.IGNORECASE)
        ]
        if header.start() < end or not places or len(headings) < 3:
            continue
        for line in re.compile(r"[^\r\n]+").finditer(text, header.end()):
            row, end = cells.findall(line[0]), line.start()
            if len(row) != len(headings):
                break
            name = row.pop(places[0]).strip('"*> ')
            if name and not is_unit(name) and sum(bool(FIGURE.fullmatch(cell)) for cell in row) > 1:
                yield line.start(), name


def _only_names_in_columns(records: pl.DataFrame) -> pl.Series:
    """For each record, the DER of the tables in its text, if they name only one."""
    texts = records.select(pl.when(pl.col("reader") != "lookup").then("who")).to_series()
    tabled = texts.filter(texts.str.contains(_NAME_HEADER))
    found = {text: {name for _, name in names_in_columns(text)} for text in tabled}
    only = {text: names.pop() for text, names in found.items() if len(names) == 1}
    return (
        texts.replace_strict(only, default=None, return_dtype=pl.String)
        if only
        else texts.clear(len(texts))
    )


def without_blanks(names: pl.Series) -> pl.Series:
    """Null in place of `null`, `n/a` and the like. NA may well be a unit's name."""
    return names.set(is_missing(names) & (names != "NA").fill_null(True), None)


def _unescaped(names: pl.Series) -> pl.Series:
    """A name in a JSON text is still spelt with that text's escapes."""
    meanings = {}
    for name in names.filter(names.str.contains("\\", literal=True)).unique():
        # A backslash in any other text stays, as does half of a surrogate pair.
        with suppress(ValueError):
            meanings[name] = json.loads(f'"{name}"').encode().decode()
    return names.replace(meanings)


def _with_period(records: pl.DataFrame, fallback: pl.DataFrame) -> pl.DataFrame:
    missing = pl.col("period_start").is_null()
    return records.with_columns(
        pl.when(missing).then(cells).otherwise(records.get_column(name, default=None)).alias(name)
        for name, cells in fallback.to_dict().items()
    )


def keyed_name(keys: str = NAME_KEYS) -> str:
    """Matches `asset: Mill Lane 2` or `"der_id": "x"`, but no sentence after such a word."""
    return (
        rf"""(?m)(?:^|[^A-Za-z_])(?i:{keys})["']? *[:=>] *"""
        r"""(?:"((?:\\u[0-9a-fA-F]{4}|\\.|[^"\\\n]){1,60})"|'([^'\n]{1,60})'"""
        r"|([A-Za-z0-9][A-Za-z0-9_./-]*(?:[ \u00a0][A-Z0-9][A-Za-z0-9.-]*){0,3}?)"
        r" *(?:\r?$|[,;|<}\]]| [A-Za-z_]+[=:]))"
    )


def _der_id(text: pl.Expr, marked: pl.Expr, any_tag: pl.Expr) -> pl.Expr:
    """`marked` is the name that the model marked. With `any_tag`, the text holds no other tag."""

    # A key whose value is null must not hide a later key that has the name.
    text = text.str.replace_all(r'": *null', '"')

    def keyed(keys: str) -> pl.Expr:
        groups = text.str.extract_groups(keyed_name(keys))
        return pl.coalesce(groups.struct[index] for index in range(3))

    like_a_der = rf"({DER_LIKE}(?:[A-Za-z_-]*[0-9][A-Za-z0-9_-]*|(?:_[A-Za-z]+)+))"
    after_a_time = rf"(?m)^[^A-Za-z]*T?{dates.TIME}[^A-Za-z0-9]+{like_a_der}"
    alone = rf'(?:^|[ ;,|=/"\[\t]){like_a_der}(?:[ ;,|./\]\t]|",|$)'
    in_the_title = rf"(?:\A|(?m:^)Subject:)(?:[^\n]{{0,60}}?[ :(\[])??({DER_LIKE}[A-Z]*[-_]?[0-9]+)"
    return pl.coalesce(
        keyed(_DER_KEY),
        keyed(_OTHER_KEYS),
        marked,
        text.str.extract(after_a_time),
        pl.when(any_tag).then(pl.coalesce(text.str.extract(tag) for tag in (LONE_TAG, alone))),
        # An inverter in a title may be only the part of a plant that failed.
        text.str.extract(in_the_title).str.extract(r"^[^Ii].*", 0),
    )


def der_type(text: pl.Expr, name: pl.Expr) -> pl.Expr:
    """The type that is stated, else the one that the name or, failing that, the words suggest."""
    stated = text.str.extract(r"""(?i-u)(?:type|technology)["']? *[:=>] *["']?(solar|pv|wind)""")
    return pl.coalesce(_type_in(stated), _type_in(name), _type_in(text))


def _type_in(text: pl.Expr) -> pl.Expr:
    solar, wind = (
        text.str.contains(rf"(?:^|[^A-Za-z])(?i-u:{words})(?:$|[^a-z])")
        for words in (_SOLAR, _WIND)
    )
    return pl.when(solar != wind).then(
        pl.when(solar).then(pl.lit("solar")).otherwise(pl.lit("wind"))
    )


def _file_stem(source: pl.Expr) -> pl.Expr:
    name = source.str.replace(r"^.*[/\\]", "").str.replace(
        r"(?:\.[A-Za-z]\w{0,7})+(?:[:#].*)?$", ""
    )
    return name.str.replace_all("_", " ", literal=True)


def _der_id_in_file_name(source: pl.Expr) -> pl.Expr:
    """What is left of `PV-07_daily_2025-03-04.log`, if it is a tag or stood beside a date."""
    stem = _file_stem(source)
    date = rf"(?i)\b(?:{dates.DAY}|{dates.COMPACT_DAY}|{dates.WEEK}|{dates.MONTH}){_TIME_IN_NAME}\b"
    rest = stem.str.replace_all(date, "").str.replace_all(
        rf"(?i)\b(?:{_GENERIC_WORDS})[- ]?[0-9]*\b", ""
    )
    rest = rest.str.strip_chars(" .-").str.replace_all(" +", "_")
    named = rest.str.contains(f"^{TAG}$") | (stem.str.contains(date) & rest.str.contains(r"\pL"))
    return pl.when(named).then(rest)
