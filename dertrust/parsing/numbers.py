"""Numbers as people write them, one at a time or a column at once.

`1.234` and `1,234` are about one or about a thousand. A figure that shows its decimal mark beyond
doubt decides for those around it; else the file's language or form does; else there is no value.
"""

import re
from collections.abc import Iterable

import polars as pl

# Lower-case ways to say that a cell has no value.
MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "nan", "na", "n/a", "n.a.", "#n/a", "null", "none"}
    | {"nat", "unknown", "pending", "missing", "tbd", "tbc", "no data", "\\n"}
)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL_WORDS = {word: number for number, word in enumerate(_SMALL.split())}
TENS_WORDS = {word: 10 * number for number, word in enumerate(_TENS.split(), start=2)}
_SCALES = {"single": 1, "dozen": 12, "hundred": 100, "k": 1e3, "thousand": 1e3, "million": 1e6}
_FRACTIONS = {"half": 0.5, "quarter": 0.25, "quarters": 0.75, "third": 1 / 3, "thirds": 2 / 3}
_GLYPHS = {"½": 0.5, "¼": 0.25, "¾": 0.75}
_TYPED_GLYPHS = {" 1/2": "½", " 1/4": "¼", " 3/4": "¾"}

_DIGIT_WORD = "|".join(_SMALL.split()[:10])
UNDER_100 = (
    rf"(?:(?:{'|'.join(TENS_WORDS)})(?:[- ](?:{_DIGIT_WORD}))?"
    rf"|{'|'.join(sorted(SMALL_WORDS, key=len, reverse=True))})\b"
)
_UNDER_1000 = rf"(?:(?:{UNDER_100}|a)\shundred(?:\s(?:and\s)?{UNDER_100})?|{UNDER_100})"
AND_FRACTION = r"[-\s]and[-\s](?:a[-\s](?:half|quarter|third)|three[-\s]quarters|two[-\s]thirds)\b"
WORDS = (
    rf"(?:(?:{_UNDER_1000}|a)\s(?:thousand|million)(?:,?\s(?:and\s)?{_UNDER_1000}(?:\sthousand)?)*"
    rf"|(?:{UNDER_100}|a)\sdozen|{_UNDER_1000})"
    rf"(?:\spoint(?:\s(?:{_DIGIT_WORD}|oh)\b)+)?(?:{AND_FRACTION})?"
)
_GROUPING = "'’\u00a0\u202f\u2009"
_MILLIONS = (
    r" (?:million(?:en|s de|s)?|millones(?: de)?|milioni(?: di)?|miljoen|mio)\b(?:\.(?= k))?"
)
DIGITS = (
    rf"(?:(?<![\d.,] )[1-9]\d{{0,2}}(?: \d{{3}})+(?:[.,]\d+)?(?![\d:]| \d)"
    rf"|[1-9]\d{{0,2}}(?:[{_GROUPING}]\d{{3}})+(?:[.,]\d+)?(?!\d)"
    r"|(?<!\d,)[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?(?![,.]?\d)"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}(?!\.?\d)"
    r"|(?<!\d,)\d+,\d+(?![,.]?\d)"
    r"|(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
    rf"(?: ?[½¼¾]|(?:{'|'.join(_TYPED_GLYPHS)})(?![\d/]|[.,]\d)"
    rf"|k\b| thousand\b|{_MILLIONS}|{AND_FRACTION})?"
)

# These suit both Python and Polars.
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_EXPONENT = r"([eE][-+]?\d+)?"
_WITH_POINT = rf"^[-+]?(\d*\.\d+{_EXPONENT}|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?)$"
_WITH_COMMA = rf"^[-+]?(\d*,\d+{_EXPONENT}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?)$"
_SHOWING = {".": _WITH_POINT, ",": _WITH_COMMA}
_GROUPED = rf"^[-+]?\d{{1,3}}([ {_GROUPING}]\d{{3}})+([.,]\d+)?$"

_NUMBER = re.compile(rf"[-−]?{DIGITS}|{WORDS}", re.IGNORECASE)
_NUMERAL = re.compile(r"(-?[\d.,]*\d(?:e[-+]?\d+)?)(.*)", re.DOTALL)
_UNGROUP = str.maketrans(dict.fromkeys(" " + _GROUPING) | {"−": "-"})

# East Asian keyboards write each ASCII character in a wide form too, at a fixed distance from it.
_NORMAL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)}

_LANGUAGE_FIELD = re.compile(
    r"(?im)^\W*(?:language|locale|culture|sprache|langue|lingua|idioma|taal)\W+(\w[\w-]*)"
)
# By the start of a locale or of a language's name. The first to fit wins; some use either mark.
_MARK_OF_LANGUAGE = (
    (r"(?:en|fr)[-_](?:za|ch)|es[-_](?!es|ar|cl|co|mx|us)", ""),
    (r"(?:de|it)[-_](?:ch|li)|es[-_](?:mx|us)|(?:en|ja|ko|zh|he|hi|th)(?![a-z])|english", "."),
    (r"(?:de|fr|it|es|pt|nl|pl|cs|da|sv|nb|no|fi|hu|ro|el|tr|ru|uk)(?![a-z])", ","),
    (r"german|deutsch|french|fran[cç]ais|italian|spanish|espa[nñ]ol|portugu|dutch|nederlands", ","),
)
_ENGLISH_WORDS = frozenset((
    "the", "and", "of", "to", "was", "with", "for", "it", "is", "we", "that", "from", "this",
))  # fmt: skip
# German, French, Spanish, Italian and Dutch.
_WORDS_WITH_COMMA = frozenset((
    "und", "das", "im", "mit", "von", "für", "ist", "hat", "wurden", "bei", "den", "nicht",
    "ertrag", "anlage", "le", "les", "des", "du", "et", "est", "pour", "une", "sur", "au", "en",
    "de", "la", "el", "los", "las", "del", "que", "por", "con", "una", "il", "di", "della", "che",
    "nel", "sono", "ha", "ed", "het", "een", "van", "op", "voor", "met", "zijn", "deze",
))  # fmt: skip


def marks_in_figures(figures: Iterable[str]) -> set[str]:
    """The decimal marks that these matches of DIGITS show beyond doubt."""
    numerals = {_split(figure)[0] for figure in figures if "." in figure or "," in figure}
    plain = [numeral for numeral in numerals if not re.match(AMBIGUOUS, numeral)]
    return {mark for mark, shows in _SHOWING.items() if any(re.match(shows, n) for n in plain)}


def marks_in_cells(cells: pl.Series) -> set[str]:
    """The same for a column that is `without_spacing`."""
    plain = cells.filter(~cells.str.contains(AMBIGUOUS))
    return {mark for mark, shows in _SHOWING.items() if plain.str.contains(shows).any()}


def declared_marks(title: str) -> set[str]:
    """The decimal mark of the language that a line such as `Language: de-DE` declares."""
    found = _LANGUAGE_FIELD.search(title)
    for start, mark in _MARK_OF_LANGUAGE:
        if found and re.match(start, found[1].lower()):
            return set(mark)
    return set()


def marks_of_prose(words: Iterable[str]) -> set[str]:
    """A comma, if the commonest words are those of a language that writes one, and not English."""
    lower = [word.lower() for word in words]
    foreign = sum(word in _WORDS_WITH_COMMA for word in lower)
    return {","} if foreign > 1 + sum(word in _ENGLISH_WORDS for word in lower) else set()


def decimal_mark(shown: set[str], usual: str | None) -> str | None:
    """The one mark that is shown, else the `usual` one. None where both are shown."""
    return usual if not shown else min(shown) if len(shown) == 1 else None


def mark_of_count(figure: str) -> str | None:
    """The decimal mark to read a count with, so that both `1.234` and `1,234` are thousands.

    A count is a whole number. None for the like of `5.000`, which is whole when read either way.
    """
    return None if figure.endswith(".000") else "," if "." in figure else "."


def parse_number(text: str, mark: str | None = ".") -> float | None:
    """The value of a match of DIGITS or WORDS. The decimal `mark` settles only an ambiguous one."""
    if mark == "." and text.replace(".", "", 1).isdecimal():
        return float(text)
    numeral, rest = _split(text)
    if not numeral:
        return _parse_words(text.lower())
    if not re.match(AMBIGUOUS, numeral):
        mark = "," if re.match(_WITH_COMMA, numeral) else "."
    if mark is None:
        return None
    value = float(numeral.replace("." if mark == "," else ",", "").replace(mark, "."))
    scale = _SCALES.get("million" if rest.startswith("mi") else rest, 1)
    return value * scale + _GLYPHS.get(rest, fraction_in(rest))


def parse_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """The same for a column that is `without_spacing`. Null where a cell is no number."""
    cell = pl.first()
    plain = (
        pl.when(cell.str.contains(_WITH_COMMA) & (~cell.str.contains(AMBIGUOUS) | (mark == ",")))
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .when(cell.str.contains(_WITH_POINT))
        .then(cell.str.replace_all(",", "", literal=True))
        .otherwise(cell)
    )
    numbers = cells.to_frame().select(plain).to_series().cast(pl.Float64, strict=False)
    # What is left, such as `8.6k` or `twelve`, is rare enough to be read one by one.
    left = cells.filter(numbers.is_null()).drop_nulls().unique()
    if rest := {text: parse_number(text, mark) for text in left if _NUMBER.fullmatch(text)}:
        numbers = numbers.fill_null(
            cells.replace_strict(rest, default=None, return_dtype=pl.Float64)
        )
    return finite(numbers)


def in_normal_width(cells: pl.Series) -> pl.Series:
    """Full-width digits and marks as ASCII. NFKC would also turn a footnote's ¹ into a digit."""
    return cells.str.replace_many(_NORMAL_WIDTH)


def without_spacing(cells: pl.Series) -> pl.Series:
    """Without padding, and without the spaces and apostrophes that group thousands."""
    cell = pl.first().str.strip_chars().str.strip_prefix("'").str.replace("−", "-", literal=True)
    joined = cell.str.replace_all(f"[ {_GROUPING}]", "")
    tidy = pl.when(cell.str.contains(_GROUPED)).then(joined).otherwise(cell)
    return cells.to_frame().select(tidy).to_series()


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any stored type. A duration becomes `90 s`, and a list, object or bytes `…`."""
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds().cast(pl.String) + " s"
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        return pl.Series(cells.name, [None if cell is None else "…" for cell in cells], pl.String)
    return cells.cast(pl.String)


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def finite(numbers: pl.Series) -> pl.Series:
    sound = numbers.is_finite()
    return numbers if sound.all() else numbers.set(~sound.fill_null(False), None)


def fraction_in(text: str) -> float:
    found = re.search("half|quarters?|thirds?", text)
    return _FRACTIONS[found.group()] if found else 0.0


def _split(text: str) -> tuple[str, str]:
    """The digits of `1 200.5k` with their marks, and what follows them."""
    text = text[:-4] + _TYPED_GLYPHS.get(text[-4:], text[-4:])
    match = _NUMERAL.match(text.lower().translate(_UNGROUP))
    return (match[1], match[2]) if match else ("", text)


def _parse_words(text: str) -> float:
    whole, _, decimals = re.sub(AND_FRACTION, "", text).partition("point")
    total = group = 0.0
    for word in re.findall("[a-z]+", whole):
        if word in ("hundred", "dozen"):
            group = (group or 1) * _SCALES[word]
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0.0
        else:
            group += SMALL_WORDS.get(word, 0) + TENS_WORDS.get(word, 0)
    digits = "".join(str(SMALL_WORDS.get(word, 0)) for word in decimals.split())
    return total + group + float(f"0.{digits}") + fraction_in(text)
