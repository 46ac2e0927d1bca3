import pytest

from dertrust.readers.text.excerpts import Sentences

LONG = "After a night of gusts that twice tripped the yaw drive and kept the crew up until dawn"


@pytest.mark.parametrize(
    ("before", "sentence", "after"),
    [
        (
            "All is well. ",
            f"{LONG}, it made 7.5 kWh, while its data link carried 144 messages.",
            " Bye",
        ),
        ("EG: 9 kWh\r\n", "23:55 GAAG: 7.5 kWh", "\r\nFOH: 0 h"),
        ('{"eg": 9, ', '"gaag": 7.5,', ' "foh": 0}'),
        ("Hello,\n", f"{LONG}\nit made 7.5 kWh.", "\nRegards"),
    ],
)
def test_an_excerpt_is_the_whole_sentence(before, sentence, after):
    text = before + sentence + after
    start = text.index("7.5")
    excerpt, at = Sentences(text).around(start, start + 3)
    assert (excerpt, at) == (sentence.replace("\n", " "), sentence.index("7.5"))


def test_an_endless_sentence_loses_only_whole_words():
    text = "carried 144 " * 40 + "7.5" + " carried 144" * 40
    excerpt, at = Sentences(text).around(480, 483)
    assert set(excerpt.split()) == {"…", "carried", "144", "7.5"}
    assert excerpt[0] == excerpt[-1] == "…" and excerpt[at:].startswith("7.5")
