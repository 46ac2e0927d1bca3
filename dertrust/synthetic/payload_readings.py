"""Draws single readings for a payload: energy counters, states and everything else."""

from functools import lru_cache
from random import Random

from dertrust.synthetic.payload_shapes import Block, Node, Reading
from dertrust.synthetic.payload_words import Speller, Vocabulary

_UNIT_WORDS = {"wh": "Wh", "watt hours": "Wh", "kilowatt hours": "kWh", "kwh": "kWh"}
_NUMBERS = ("0", "0", "1", "12", "231.4", "49.98", "3.2", "1874", "0.0", "-412", "56", "20571.6")


@lru_cache(maxsize=4096)
def _unit_in(words: str) -> str:
    return next((unit for word, unit in _UNIT_WORDS.items() if f" {word} " in f" {words} "), "")


class ReadingWriter:
    """One device's habits. It has about `size` readings, whose units stand where `units` says."""

    def __init__(
        self, vocabulary: Vocabulary, speller: Speller, random: Random, units: str, size: int
    ) -> None:
        self.vocabulary, self.speller, self._random = vocabulary, speller, random
        self._units, self._size = units, size
        self._energy_unit = random.choice(("kWh", "kWh", "Wh"))
        shares = {"none": (0,), "key": (0.4, 0.7, 1), "beside": (0, 1, 1, 1, 1)}
        self._shown_share = random.choice(shares.get(units, (0.5, 1, 1, 1, 1, 1)))
        # The places of the flow, the quantity and the period in a key.
        self._order = random.choice(
            ((0, 1, 2), (0, 1, 2), (2, 0, 1), (2, 0, 1), (1, 0, 2), (1, 2, 0))
        )
        self.prefix = speller.any("prefix") if random.random() < 0.1 else ""
        self._phases = random.choice((1, 2, 2, 3, 3, 4))

    def key(self, name: str) -> str:
        return self.speller.key(self.speller.any(name))

    def reading(self, words: str, unit: str, value: str = "") -> Reading:
        """A value of `today` makes it the day counter."""
        random = self._random
        stated = _unit_in(words)
        if stated or random.random() >= self._shown_share:
            # A few payloads have the unit both in the key and beside the figure.
            unit = stated if self._units not in ("none", "key") and random.random() < 0.5 else ""
        if stated == "Wh" and unit and random.random() < 0.3:
            # The unit beside a figure overrides the one in its key.
            unit = "kWh"
        if value == "today":
            value = f"{{today:{unit or stated or '?'}}}"
        key = self.speller.key(self.prefix, words)
        if self._units == "key" and unit:
            key, unit = self._with_unit(words, key, unit), ""
        return Reading(key, value or random.choice(_NUMBERS), unit)

    def _with_unit(self, words: str, key: str, unit: str) -> str:
        if self.speller.spaced:
            return f"{key} ({unit})"
        if not unit.isalpha():
            return key
        if self._size % 3:
            return self.speller.key(self.prefix, words, unit.lower())
        return f"{key}_{unit}"

    def text(self, words: str, value: str) -> Reading:
        return Reading(self.speller.key(words), value, "", True)

    def topic(self, topic: str, count: int) -> list[Node]:
        random, listed = self._random, self.vocabulary.topics[topic]
        readings: list[Node] = []
        for words, unit in dict.fromkeys(random.choices(listed, k=count)):
            if len(readings) >= count:
                break
            if unit.startswith("="):
                readings.append(self.text(words, random.choice(self.vocabulary.values[unit[1:]])))
                continue
            for number in range(self._phases if "#" in words else 1):
                numbered = words.replace("#", str(number + 1))
                readings.append(self.reading(numbered, "" if unit == "plain" else unit))
        return readings

    def words(self, flow: str, quantity: str, period: str) -> str:
        parts = (flow, quantity, period)
        return " ".join(filter(None, (parts[place] for place in self._order)))

    def generation(self, period: str) -> str:
        """The words of a key for what was generated in `period`."""
        speller, style = self.speller, self._size % 10 if self._random.random() < 0.85 else 0
        source = speller.usual("source") if style in (4, 7, 8, 9) else ""
        if style == 9 and len(period) > 2:
            return self.words(source, "", period)
        quantity = speller.usual("yield" if style < 5 else "energy")
        # Two single letters would say nothing.
        if len(quantity + period) < 4:
            quantity = speller.lists["energy"][0]
        return self.words("" if source in quantity else source, quantity, period)

    def flow(self, period: str) -> str:
        quantity = self.speller.usual("energy") if self._size % 4 else ""
        return self.words(self.speller.any("flow"), quantity, period)

    def energy(self, words: str, value: str = "") -> Reading:
        """Counters of long periods are often in a larger unit than the day's."""
        larger = not value and self._random.random() < 0.2
        unit = self._random.choice(("kWh", "MWh")) if larger else self._energy_unit
        return self.reading(words, unit, value)

    def today(self) -> str:
        if self._random.random() < (0.06 if self.speller.language == "en" else 0.35):
            return self.speller.any("whole today")
        return self.generation(self.speller.usual("today"))

    def traps(self) -> list[Node]:
        """Figures that differ from the day's generation by a word or two."""
        random, speller = self._random, self.speller
        count = round(min(self._size, 70) * random.choice((0.05, 0.1, 0.2, 0.4)))
        traps: list[Node] = []
        if random.random() < 0.8:
            traps.append(self.energy(self.generation(speller.any("total"))))
        for chance in sorted(random.random() for _ in range(count)):
            period = (
                speller.usual("today") if random.random() < 0.6 else speller.any("other period")
            )
            if chance < 0.12 and "whole other" in speller.lists:
                traps.append(self.energy(speller.any("whole other")))
            elif chance < 0.35:
                traps.append(self.energy(self.generation(speller.any("other period"))))
            elif chance < 0.8:
                traps.append(self.energy(self.flow(period)))
            elif chance < 0.82:
                traps.append(self.energy(f"{speller.any('forecast')} {self.generation(period)}"))
            else:
                words, _, unit = speller.any("counted").partition("/")
                traps.append(self.reading(self.words("", words, period), unit))
        return list({trap.key: trap for trap in traps}.values())

    def of_maker(self) -> list[Node]:
        """Readings under one real maker's keys."""
        random = self._random
        (today,), energies, others = random.choice(self.vocabulary.makers)
        in_key = "Wh" if today.startswith(("wh", "wattHours")) else ""
        shown = self._units not in ("none", "key") and self._shown_share == 1
        unit = (in_key or self._energy_unit) * shown
        listed = [Reading(key, random.choice(_NUMBERS), unit) for key in energies]
        listed += [Reading(key, random.choice(_NUMBERS)) for key in others]
        listed = [each for each in listed if random.random() < 0.85]
        listed.append(Reading(today, f"{{today:{in_key or unit or '?'}}}", unit))
        random.shuffle(listed)
        blocks: dict[str, list[Node]] = {"": []}
        for each in listed:
            block, _, key = each.key.rpartition(">")
            blocks.setdefault(block, []).append(each._replace(key=key))
        return blocks.pop("") + [Block(key, members) for key, members in blocks.items()]

    def missing(self) -> str:
        return self._random.choice(self.vocabulary.values["missing"])

    def status(self, fault_share: float) -> list[Node]:
        random, speller = self._random, self.speller
        written = random.choice((str.upper, str.capitalize, str.title, str.lower, speller.key))
        nodes: list[Node] = []
        if random.random() < fault_share:
            fault = f"{{down:{written(speller.any('fault'))}}}"
            nodes.append(
                self.text(speller.any("status" if random.random() < 0.8 else "error"), fault)
            )
            if random.random() < 0.4:
                nodes.append(self.reading(random.choice(("error code", "fault code", "event")), ""))
            return nodes
        if random.random() < 0.55:
            state = written(speller.any("sound")) if random.random() < 0.75 else "1"
            nodes.append(self.text(speller.any("status"), state))
        for _ in range(random.choice((0, 0, 1, 1, 2)) if self._size > 5 else 0):
            nodes.append(self.text(speller.any("error"), speller.any("no error")))
        if random.random() < 0.08:
            part, state = speller.any("accessory"), written(speller.any("lost"))
            nested = Block(speller.key(part), [self.text("status", state)])
            nodes.append(
                random.choice((nested, self.text(f"{part} {speller.any('status')}", state)))
            )
        if random.random() < 0.05:
            past = self.text(speller.any("history"), written(speller.any("fault")))
            event: list[Node] = [self.text("date", "{date}"), self.text("event", past.value)]
            nodes.append(random.choice((past, Block(past.key, event))))
        return nodes
