import json

import pytest
import yaml

from dertrust.readers.text.lexer import Lexer
from dertrust.readers.text.nesting import reminders

READINGS = {f"reading{letter}": 1 for letter in "abcdefghijklmnop"}


def names_before(text, word):
    """The last reminder before each place where `word` stands."""
    lexed = Lexer().lex(text)
    found = reminders(lexed)
    places = [place for place, each in enumerate(lexed.words) if each == word]
    return [found[max(at for at in found if at < place)][1:-1] for place in places]


@pytest.mark.parametrize("dump", [json.dumps, lambda tree: json.dumps(tree, indent=2), yaml.dump])
def test_a_figure_deep_in_a_block_is_told_whose_it_is(dump):
    block = READINGS | {"today": 5}
    text = dump({"site": {"consumption": dict(block), "production": dict(block)}})
    assert names_before(text, "today") == [["site", "consumption"], ["site", "production"]]


def test_a_member_may_name_its_own_block():
    text = json.dumps({"meters": [{"type": "load", **READINGS, "today": 5}]})
    assert names_before(text, "today") == [["meters", "load"]]


@pytest.mark.parametrize("text", [json.dumps(READINGS), "[INFO] a: 1\n[INFO] b: 2\n" * 20, "}]} {"])
def test_a_flat_text_gets_nothing(text):
    assert reminders(Lexer().lex(text)) == {}
