"""Numbers and durations as people write them."""

import re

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
_UNDER_100 = (
    rf"(?:(?:{'|'.join(TENS_WORDS)})(?:[- ](?:{_DIGIT_WORD}))?"
    rf"|{'|'.join(sorted(SMALL_WORDS, key=len, reverse=True))})\b"
)
_UNDER_1000 = rf"(?:(?:{_UNDER_100}|a)\shundred(?:\s(?:and\s)?{_UNDER_100})?|{_UNDER_100})"
_AND_FRACTION = r"[-\s]and[-\s](?:a[-\s](?:half|quarter|third)|three[-\s]quarters|two[-\s]thirds)\b"
WORDS = (
    rf"(?:(?:{_UNDER_1000}|a)\s(?:thousand|million)(?:,?\s(?:and\s)?{_UNDER_1000}(?:\sthousand)?)*"
    rf"|(?:{_UNDER_100}|a)\sdozen|{_UNDER_1000})"
    rf"(?:\spoint(?:\s(?:{_DIGIT_WORD}|oh)\b)+)?(?:{_AND_FRACTION})?"
)
_GROUPING = "'’\u00a0\u202f\u2009"
DIGITS = (
    rf"(?:(?<![\d.,] )[1-9]\d{{0,2}}(?: \d{{3}})+(?:[.,]\d+)?(?![\d:]| \d)"
    rf"|[1-9]\d{{0,2}}(?:[{_GROUPING}]\d{{3}})+(?:[.,]\d+)?(?!\d)"
    r"|(?<!\d,)[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?(?![,.]?\d)"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}(?!\.?\d)"
    r"|(?<!\d,)\d+,\d+(?![,.]?\d)"
    r"|(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
    rf"(?: ?[½¼¾]|(?:{'|'.join(_TYPED_GLYPHS)})(?![\d/]|[.,]\d)"
    rf"|k\b| (?:thousand|million)\b|{_AND_FRACTION})?"
)

_AMOUNT = rf"(?:\d+(?:[.,]\d+)?|{_UNDER_100}|an?\b)"
_DAYS, _HOURS = r"(?:days?|d)", r"(?:hours?|hrs?|h)"
_MINUTES, _SECONDS = r"(?:minutes?|mins?|m)", r"(?:seconds?|secs?|s)"
_THEN = r"(?:,? and |[ ]?)"
_END = r"(?![a-z=])"
# Durations that are more than one number with one unit.
DURATION = (
    r"(?![\d.,]++(?![- ]?[dhm]))"
    rf"(?:{_AMOUNT} ?{_DAYS}{_THEN}{_AMOUNT} ?{_HOURS}(?:{_THEN}{_AMOUNT} ?{_MINUTES})?{_END}"
    rf"|{_AMOUNT}[- ]?{_HOURS}(?:{_THEN}|-)(?:[0-5]?\d|{_UNDER_100})[- ]?{_MINUTES}"
    rf"(?:{_THEN}\d+ ?{_SECONDS})?{_END}"
    rf"|\d+ ?{_MINUTES}{_THEN}\d+ ?{_SECONDS}{_END}"
    rf"|\d+h[0-5]\d(?![\w.,]\d|\w)|\d+m\b"
    rf"|{_AMOUNT} {_HOURS}{_AND_FRACTION}"
    r"|(?:an?[- ])?half(?:[- ]an)?[- ]hour\b|(?:(?:a )?quarter|three[- ]quarters) of an hour\b"
    r"|an hour\b|p(?:\d+d)?t(?=\d)(?:[\d.]+h)?(?:[\d.]+m)?(?:[\d.]+s)?(?<=[hms])\b)"
)
_DURATION_PART = re.compile(rf"({_AMOUNT})[- ]?(d|h|m|s|$)", re.IGNORECASE)
_PART_HOURS = {"d": 24.0, "h": 1.0, "m": 1 / 60, "s": 1 / 3600, "": 1 / 60}

_DECIMAL_COMMA = re.compile(r"(?:,(?:\d{1,2}|\d{4,})|^-?(?:0|\d{4,}),\d+|\.\d{3},\d+)$")
_DECIMAL_POINT = re.compile(r"(?:\.(?:\d{1,2}|\d{4,})|^-?(?:0|\d{4,})\.\d+|,\d{3}\.\d+)$")
_ONE_MARK = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_NUMERAL = re.compile(r"(-?[\d.,]*\d(?:e[-+]?\d+)?)(.*)", re.DOTALL)
_UNGROUP = str.maketrans(dict.fromkeys(" " + _GROUPING) | {"−": "-"})


def uses_decimal_comma(numerals: list[str]) -> bool | None:
    """What a document's unambiguous numerals say. None if they show both conventions."""
    comma = any(_DECIMAL_COMMA.search(numeral) for numeral in numerals if "," in numeral)
    if comma and any(_DECIMAL_POINT.search(numeral) for numeral in numerals):
        return None
    return comma


def parse_number(text: str, decimal_comma: bool | None = False) -> float | None:
    """The value of digits or words. None for `1,234` or `1.234` when `decimal_comma` is None."""
    if decimal_comma is False and text.replace(".", "", 1).isdecimal():
        return float(text)
    text = text[:-4] + _TYPED_GLYPHS.get(text[-4:], text[-4:])
    match = _NUMERAL.match(text.lower().translate(_UNGROUP))
    if match is None:
        return _parse_words(text.lower())
    numeral, rest = match.groups()
    if _ONE_MARK.fullmatch(numeral):
        if decimal_comma is None:
            return None
    else:
        decimal_comma = numeral.count(".") > 1 or (
            numeral.count(",") == 1 and numeral.rfind(",") > numeral.rfind(".")
        )
    grouping, mark = ".," if decimal_comma else ",."
    value = float(numeral.replace(grouping, "").replace(mark, "."))
    return value * _SCALES.get(rest, 1) + _GLYPHS.get(rest, _fraction(rest))


def parse_duration(text: str) -> float:
    """Hours in a match of DURATION, or in a clock reading such as `09:15`."""
    if ":" in text:
        return sum(float(part) / 60.0**place for place, part in enumerate(text.split(":")))
    text = text.lower()
    fraction = _fraction(text)
    if fraction and "and" not in text:
        return fraction
    if fraction:
        text = re.sub(_AND_FRACTION, "", text)
    return fraction + sum(
        (1 if amount in ("a", "an") else parse_number(amount) or 0) * _PART_HOURS[unit]
        for amount, unit in _DURATION_PART.findall(text)
    )


def _fraction(text: str) -> float:
    found = re.search("half|quarters?|thirds?", text)
    return _FRACTIONS[found.group()] if found else 0.0


def _parse_words(text: str) -> float:
    whole, _, decimals = re.sub(_AND_FRACTION, "", text).partition("point")
    total = group = 0.0
    for word in re.findall("[a-z]+", whole):
        if word in ("hundred", "dozen"):
            group = (group or 1) * _SCALES[word]
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0.0
        else:
            group += SMALL_WORDS.get(word, 0) + TENS_WORDS.get(word, 0)
    digits = "".join(str(SMALL_WORDS.get(word, 0)) for word in decimals.split())
    return total + group + float(f"0.{digits}") + _fraction(text)
