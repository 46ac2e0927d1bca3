"""The vocabulary of device payloads, and one payload's way of spelling its keys."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

import yaml

from dertrust.synthetic.templates import CORPUS, Split, split_of

CASES: dict[str, Callable[[list[str]], str]] = {
    "snake": "_".join,
    "camel": lambda words: words[0] + "".join(map(str.capitalize, words[1:])),
    "pascal": lambda words: "".join(map(str.capitalize, words)),
    "upper": lambda words: "_".join(words).upper(),
    "together": "".join,
    "together upper": lambda words: "".join(words).upper(),
    "capitals": lambda words: "_".join(map(str.capitalize, words)),
    "dashed": lambda words: "-".join(map(str.capitalize, words)),
    "kebab": "-".join,
    "dotted": ".".join,
    "title": lambda words: " ".join(map(str.capitalize, words)),
    "sentence": lambda words: " ".join(words).capitalize(),
    "lower": " ".join,
    "shouted": lambda words: " ".join(words).upper(),
}
CODE_CASES = {
    "snake": 30,
    "camel": 26,
    "pascal": 14,
    "upper": 7,
    "together": 8,
    "together upper": 2,
    "capitals": 5,
    "dashed": 3,
    "kebab": 2,
    "dotted": 2,
}
SPACED_CASES = {"title": 8, "sentence": 8, "lower": 3, "shouted": 1}
_LANGUAGES = {"en": 80, "de": 8, "fr": 2, "es": 2, "it": 2, "nl": 3, "pt": 3}


@dataclass(frozen=True)
class Vocabulary:
    languages: dict[str, dict[str, list[str]]]
    titles: dict[str, list[str]]
    # By topic, each reading's wording and unit.
    topics: dict[str, list[tuple[str, str]]]
    values: dict[str, list[str]]
    # Each maker's keys: the day counter's, those of other energies, and the rest.
    makers: list[list[list[str]]]
    openings: list[str]
    layouts: list[dict[str, Any]]


@cache
def load_vocabulary(split: Split) -> Vocabulary:
    """A split has the basic wordings, and its own share of the rest."""
    data = yaml.safe_load((CORPUS / "payloads.yaml").read_bytes())

    def share(listed: str) -> list[str]:
        found = [re.fullmatch(r"(.+?)(?:\*(\d+))?(/.*)?", each) for each in listed.split(", ")]
        weighted = [(m[1] + (m[3] or ""), int(m[2] or 1)) for m in found if m]
        kept = [(word, n) for word, n in weighted if n > 1 or split_of(word) == split]
        return [word for word, n in kept or weighted[:1] for _ in range(n)]

    languages = {
        language: {name: share(listed) for name, listed in lists.items()}
        for language, lists in data["languages"].items()
    }
    return Vocabulary(
        languages={language: languages["en"] | lists for language, lists in languages.items()},
        titles={name: share(topic.pop("titles")) for name, topic in data["topics"].items()},
        topics={
            name: [(wording, unit) for unit, listed in topic.items() for wording in share(listed)]
            for name, topic in data["topics"].items()
        },
        values={name: share(listed) for name, listed in data["values"].items()},
        makers=[[keys.split() for keys in maker.split(" | ")] for maker in data["makers"]],
        openings=[line.replace(r"\n", "\n") for line in data["openings"].splitlines()],
        layouts=[each for each in data["layouts"] for _ in range(each.get("weight", 1))],
    )


def weighted[T](random: Random, weights: dict[T, int]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]


class Speller:
    """One payload's language, case and habits of shortening words."""

    def __init__(self, vocabulary: Vocabulary, random: Random, case: str) -> None:
        self._random, self._join = random, CASES[case]
        self.language = weighted(random, _LANGUAGES)
        self.lists = vocabulary.languages[self.language]
        self.spaced = case in SPACED_CASES
        self._shortening = random.choice((0, 0, 0, 0, 0, 0.02, 0.02, 0.3))
        self._habits: dict[str, str] = {}

    def any(self, name: str) -> str:
        return self._random.choice(self.lists[name])

    def usual(self, name: str) -> str:
        """Mostly the same wording each time, as one maker's keys have."""
        if name not in self._habits or self._random.random() < 0.12:
            self._habits[name] = self.any(name)
        return self._habits[name]

    def key(self, *parts: str) -> str:
        text = " ".join(parts)
        if not self.spaced and (not text.isascii() or "'" in text):
            text = unicodedata.normalize("NFKD", text.replace("ß", "ss").replace("'", ""))
            text = text.encode("ascii", "ignore").decode()
        words = text.split()
        if self._shortening:
            words = [self._damaged(word) for word in words]
        return self._join(words)

    def _damaged(self, word: str) -> str:
        """Perhaps cut short, or with a letter lost or two swapped."""
        random = self._random
        if len(word) < 7 or random.random() > self._shortening:
            return word
        at = random.randrange(3, len(word) - 2)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        cut = word[: random.randint(4, 6)]
        return random.choice((cut, cut, word[:at] + word[at + 1 :], swapped))
