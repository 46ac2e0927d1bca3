import re
from random import Random

import pytest

from dertrust.synthetic.payload_words import load_vocabulary
from dertrust.synthetic.payloads import payload_template


@pytest.fixture(scope="module")
def templates() -> list[str]:
    random = Random(0)
    return [payload_template(random, "train") for _ in range(1500)]


def test_a_seed_gives_the_same_template_with_every_choice_made(templates: list[str]) -> None:
    assert payload_template(Random(0), "train") == templates[0]
    assert not [text for text in templates if re.search(r"<<|\$(key|value|unit|title)", text)]


def test_payloads_come_in_the_proportions_of_the_field(templates: list[str]) -> None:
    counters = [text for text in templates if "{today:" in text]
    assert 0.6 < len(counters) / len(templates) < 0.75
    assert 0.35 < sum("{today:?}" in text for text in counters) / len(counters) < 0.55
    assert 0.04 < sum("{down:" in text for text in templates) / len(templates) < 0.1


def test_a_counter_has_a_unit_only_where_the_text_names_it(templates: list[str]) -> None:
    for text in templates:
        if stated := re.search(r"\{today:(k?Wh)\}", text):
            words = re.sub(r"\{!?today:\w+\}", "", text)
            spelling = "kwh|kilo" if stated[1] == "kWh" else "wh|watt"
            assert re.search(spelling, words, re.IGNORECASE), text


def test_rare_wordings_are_held_out_of_training_but_basic_ones_are_not() -> None:
    train, test = (set(load_vocabulary(s).languages["en"]["flow"]) for s in ("train", "test"))
    assert test - train
    assert {"export", "consumption"} <= train & test
