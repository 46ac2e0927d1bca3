from random import Random

import pytest

from dertrust.parsing.durations import parse_duration
from dertrust.parsing.numbers import parse_number
from dertrust.readers.text.lexer import Lexer, decimal_mark_of
from dertrust.readers.text.vocabulary import subwords


def values_in(text):
    return Lexer().lex(text).values


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("1,412.6", 1412.6),
        ("1.412,6", 1412.6),
        ("12,5", 12.5),
        ("1 234 567", 1234567),
        ("1'234.5", 1234.5),
        ("1,23,456", 123456),
        ("1.234.567", 1234567),
        ("-5", -5),
        (".5", 0.5),
        ("1.2e3", 1200),
        ("8.6k", 8600),
        ("1.2 million", 1.2e6),
        ("3½", 3.5),
        ("11 1/2", 11.5),
        ("twenty-one", 21),
        ("ten and a half", 10.5),
        ("thirteen point two five", 13.25),
        ("two thousand four hundred and six", 2406),
        ("a dozen", 12),
        ("a single", 1),
    ],
)
def test_a_number_is_one_value(written, number):
    (value,) = values_in(f"total {written} overall")
    assert parse_number(value.written) == pytest.approx(number)


@pytest.mark.parametrize(
    ("written", "hours"),
    [
        ("3 h 20 min", 10 / 3),
        ("3h20", 10 / 3),
        ("8h15m", 8.25),
        ("09:15", 9.25),
        ("412:30:00", 412.5),
        ("PT3H30M", 3.5),
        ("2 days and 4 hours", 52),
        ("two hours and forty minutes", 8 / 3),
        ("an hour and a half", 1.5),
        ("half an hour", 0.5),
    ],
)
def test_a_duration_is_one_value(written, hours):
    (value,) = values_in(f"down {written} today")
    assert parse_duration(value.written) == pytest.approx(hours)


@pytest.mark.parametrize("text", ["0 / 0 / 7", "0/0/7", "0,0,7", "0, 0 and 7"])
def test_a_list_is_several_values(text):
    assert [value.written for value in values_in(text)] == ["0", "0", "7"]


def test_dates_tags_and_versions_are_no_values():
    assert not values_in("2025-03-04 12:00:01 PV-07 fw 4.12.0 on 14 May 2024 a1@example.com 3rd")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1.234 / 12,5", 1234),
        ("1,234 / 12.5", 1234),
        ("1,234 / 12.5 / 3,5", None),
        ("1.234 / 2.000.000", 1234),
        ("expected 1,234", 1234),
        ("expected 1.234", 1.234),
        ("E_EXP=1.234 MWh E_ACT=1.100 MWh", 1.234),
        ("Exp: 1,234 kWh Gen: 900 kWh", 1234),
        ("Soll 1.234 kWh, Ist 900 kWh", None),
        ("Sprache: de-DE\nErtrag 1.234", 1234),
    ],
)
def test_the_document_settles_its_decimal_mark(text, number):
    lexed = Lexer().lex(text)
    assert parse_number(lexed.values[0].written, decimal_mark_of(text, lexed)) == number


@pytest.mark.parametrize(
    "table",
    [
        "| | Budget | Actual |\n|--|--|--|\n| Gross | 1,200 | 1,100 |",
        "        Budget   Actual\nGross    1,200    1,100",
        "item,Budget,Actual\nGross,120,110",
    ],
)
def test_a_figure_in_a_table_follows_its_heading(table):
    words = " ".join(Lexer().lex(table).words)
    assert words.index("Budget <cell> <number>") < words.index("Actual <cell> <number>")


def test_tags_split_into_the_words_of_a_sentence():
    assert subwords("LostForcedKWh") == ["lost", "forced", "kwh"]
    assert subwords("CUnMSG") == ["cuxmsg"]


def test_any_text_lexes_into_values_that_parse_and_point_at_themselves():
    random = Random(3)
    pieces = [*"0123456789", *".,: -/|\n\teh½é☀'", "kWh", "min", "and", "one", "no", "May", "PT"]
    for _ in range(1500):
        text = "".join(random.choices(pieces, k=random.randint(1, 25)))
        for value in values_in(text):
            assert text[value.start :].startswith(value.written)
            if value.kind != "zero":
                parse = parse_number if value.kind == "number" else parse_duration
                assert parse(value.written) is not None
