"""Templates of what inverters, gateways and portals print, and of payloads that only look alike."""

from collections.abc import Callable
from random import Random

from dertrust.core.quantities import QUANTITIES
from dertrust.synthetic import payload_shapes as shapes
from dertrust.synthetic.logs import printed_label
from dertrust.synthetic.payload_readings import ReadingWriter
from dertrust.synthetic.payload_shapes import Block, Node, Reading
from dertrust.synthetic.payload_words import (
    CODE_CASES,
    SPACED_CASES,
    Speller,
    load_vocabulary,
    weighted,
)
from dertrust.synthetic.slots import choose
from dertrust.synthetic.templates import Split

_FORMATS = {"json": 54, "lines": 35, "yaml": 4, "xml": 4, "table": 3}
# Where a payload puts its units. `beside` leaves that to the format.
_TREE_UNITS = {"none": 42, "key": 20, "string": 11, "object": 16, "sibling": 9, "records": 10}
_TREE_UNITS |= {"arrays": 2}
_SOLAR_TOPICS = ("dc", "ac", "health", "info", "dc", "ac", "battery", "network", "weather")
_OTHER_DEVICES = ("meter", "charger", "plug", "heating", "battery", "server", "weather", "factory")
# These count their own use under the same keys as an inverter's yield.
_CONSUMERS = ("charger", "plug", "heating", "server")
_FAULT_SHARE = 0.08


def payload_template(random: Random, split: Split) -> str:
    """A template in the slot language, with every choice made."""
    vocabulary, form = load_vocabulary(split), weighted(random, _FORMATS)
    layout = shapes.chosen(random.choice(vocabulary.layouts), random) if form == "lines" else {}
    spaced = float(layout.get("spaced", {"json": 0.06, "yaml": 0.1, "table": 0.4}.get(form, 0)))
    cases = SPACED_CASES if random.random() < spaced else CODE_CASES
    speller = Speller(vocabulary, random, layout.get("case") or weighted(random, cases))
    if form in ("json", "yaml"):
        units = weighted(random, _TREE_UNITS)
    elif "$unit" in layout.get("line", ""):
        units = "beside"
    else:
        units = random.choice(("none", "none", "none", "key", "key" if layout else "beside"))
    repeats = random.random() < float(layout.get("repeats", 0))
    most = 8 if form == "table" or repeats or units == "arrays" else int(layout.get("most", 250))
    size = min(round(random.lognormvariate(3.9, 0.95)) + 1, random.randint(most // 2, most))

    writer = _TreeWriter(ReadingWriter(vocabulary, speller, random, units, size), random, size)
    root = Block("", writer.tree(nested=form in ("json", "yaml", "xml")))
    if form == "lines":
        text = shapes.as_lines(root, layout, random)
        text = shapes.snapshots(text, random.choice((2, 3, 4, 8)) if repeats else 1)
    elif form == "table":
        text = shapes.as_table(root, random)
    elif form == "xml":
        text = shapes.as_xml(root, random)
    else:
        root = Block("", shapes.UnitPlacer(units, random).placed(root.members))
        text = (shapes.as_json if form == "json" else shapes.as_yaml)(root, random)
    if random.random() < 0.15:
        text = choose(random.choice(vocabulary.openings), random) + "\n" + text
    return text


class _TreeWriter:
    """Draws what one payload says, in about `size` readings."""

    def __init__(self, write: ReadingWriter, random: Random, size: int) -> None:
        self._write, self._random, self._size = write, random, size
        self._vocabulary, self._speller = write.vocabulary, write.speller
        self._grouped = size > 8 and random.random() < 0.35

    def tree(self, nested: bool) -> list[Node]:
        random = self._random
        kinds: dict[Callable[[], list[Node]], int] = {
            self._flat_counters: 38,
            self._write.of_maker: 10,
            self._by_period: 6,
            self._by_role: 8,
            self._site_and_parts: 7 * (self._size > 8),
            self._series: 3 * nested,
            self._stale: 4,
            self._no_day: 7,
        }
        chance = random.random()
        if chance < 0.14:
            nodes = self._other_device()
        elif chance < 0.2:
            nodes = random.choice((self._forecast, self._catalogue, self._nameless))()
        elif chance < 0.225:
            nodes = self._stale_report()
        else:
            nodes = self._solar(weighted(random, kinds)())
        for _ in range(random.choice((0, 0, 0, 1, 1, 2, 3)) if nested else 0):
            nodes = [Block(self._write.key("envelope"), nodes)]
            if random.random() < 0.25:
                nodes = [Block(nodes[0].key, [nodes[0]._replace(key="")], True)]
            nodes[random.randint(0, 1) : 0] = self._write.topic(
                "envelope", random.choice((0, 1, 2, 3))
            )
        return nodes

    def _flat_counters(self) -> list[Node]:
        random, speller = self._random, self._speller
        today = self._write.energy(self._write.today(), "today")
        nodes = [trap for trap in self._write.traps() if trap.key != today.key]
        nodes.insert(random.choice((0, 0, 1, random.randint(0, len(nodes)))), today)
        if self._size > 12 and random.random() < 0.15:
            string, at = speller.any("string"), random.randint(0, len(nodes))
            nodes[at:at] = [
                self._write.energy(
                    self._write.words(
                        f"{string}{n}", speller.usual("energy"), speller.usual("today")
                    )
                )
                for n in (1, 2)
            ]
        return nodes

    def _by_period(self) -> list[Node]:
        random, speller = self._random, self._speller
        own = self._write.generation("") if random.random() < 0.6 else speller.any("source")
        flows = [
            own,
            *(self._write.flow("") for _ in range(min(self._size // 6, random.randint(0, 5)))),
        ]
        random.shuffle(flows)
        today = speller.any("today")
        periods = [today, *{speller.any("other period"): 0 for _ in range(random.randint(1, 3))}]
        random.shuffle(periods)
        blocks = {
            period: [self._write.energy(f, "today" * (f == own and period == today)) for f in flows]
            for period in periods
        }
        return self._tagged(blocks, ("period", "range", "interval", "timeframe", "type"))

    def _by_role(self) -> list[Node]:
        random, speller = self._random, self._speller
        own = speller.any(random.choice(("yield", "source")))
        roles = [own, *{speller.any("flow"): 0 for _ in range(random.randint(0, 3))}]
        if random.random() < 0.25:
            roles.append(random.choice(self._vocabulary.titles[random.choice(_CONSUMERS)]))
        random.shuffle(roles)
        quantity = speller.any("energy") if random.random() < 0.6 else ""
        today = self._write.words(
            "", quantity, speller.any("today") if quantity else speller.lists["today"][0]
        )
        others = {self._write.words("", quantity, speller.any("other period")): 0 for _ in range(3)}
        keys = [today, *list(others)[: random.randint(1, 3)]]
        random.shuffle(keys)
        shared = self._write.topic("ac", random.randint(0, min(self._size // 4, 14)))
        at = random.randint(0, len(shared))
        blocks = {}
        for role in roles:
            counters = [self._write.energy(k, "today" * (role == own and k == today)) for k in keys]
            blocks[role] = [*shared[:at], *counters, *shared[at:]]
        return self._tagged(
            blocks, ("type", "measurement type", "role", "kind", "category", "source")
        )

    def _tagged(
        self, blocks: dict[str, list[Node]] | dict[str, list[Reading]], tags: tuple[str, ...]
    ) -> list[Node]:
        """Blocks that differ only by their names, or by a tag in each."""
        key, tag = self._speller.key, self._random.choice(tags)
        if self._random.random() < 0.7:
            return [Block(key(name), [*members]) for name, members in blocks.items()]
        items: list[Node] = [
            Block(key(name), [self._write.text(tag, key(name)), *members])
            for name, members in blocks.items()
        ]
        return [Block(self._write.key("counters"), items, True)]

    def _site_and_parts(self) -> list[Node]:
        random, speller = self._random, self._speller
        today, total = self._write.today(), self._write.generation(speller.any("total"))
        shared = [*self._write.topic("power", 1), self._write.energy(total)]
        counters: list[Node] = [*shared, self._write.energy(today, "3.1")]
        site: list[Node] = [*shared, self._write.energy(today, "today")]
        inverter, string = speller.any("inverter"), speller.any("string")
        members = (
            self._write.topic("info", 2) + counters + self._write.topic("ac", random.randint(0, 4))
        )
        if random.random() < 0.4:
            of_string = self._write.topic("dc", 2) + counters
            members += [Block(speller.key(f"{string}{n}"), of_string) for n in (1, 2)]
        count = random.randint(2, 2 + self._size // 30)
        parts: list[Node] = [
            Block(speller.key(inverter, str(n + 1)), members) for n in range(count)
        ]
        if random.random() < 0.7:
            parts = [Block(speller.key(inverter + "s"), parts, True)]
        if random.random() < 0.65:
            site = [Block(self._write.key("site"), site)]
        self._size //= 3
        return site + parts if random.random() < 0.5 else parts + site

    def _series(self) -> list[Node]:
        """A day counter's samples, or a curve of power before the totals."""
        random, count = self._random, self._random.randint(2, 4 + self._size // 4)
        stamp, key = self._write.text(self._speller.any("time"), "{stamp}"), self._speller.key
        self._size //= 4
        if random.random() < 0.4:
            point = Block(
                "", [stamp, self._write.reading(random.choice(("power", "value", "pac")), "W")]
            )
            curve = Block(
                key(random.choice(("curve", "chart", "power curve"))), [point] * count, True
            )
            return [curve, *self._flat_counters()]
        counter = self._write.energy(self._write.today(), "today")
        later = counter._replace(value=counter.value.replace("{", "{!"))
        if random.random() < 0.5:
            others = self._write.topic("power", 2)
            rows = [[stamp, *others, each] for each in (counter, *[later] * count)]
            return [Block(key("samples"), [Block("", [*row]) for row in rows], True)]
        points: list[Node] = [
            Block("", [stamp, Reading(key("value"), each.value)])
            for each in (counter, *[later] * count)
        ]
        unit = [self._write.text("unit", counter.unit)] if counter.unit else []
        name = Reading(key(random.choice(("name", "variable", "key"))), counter.key, "", True)
        return [Block(key("series"), [name, Block(key("data"), points, True), *unit])]

    def _stale(self) -> list[Node]:
        """The day counter's key in a block of another time, with or without today's own."""
        random, words = self._random, self._write.today()
        shared = self._write.traps()[:3]
        nodes: list[Node] = [
            Block(self._write.key("stale"), [self._write.energy(words, "7.4"), *shared])
        ]
        if random.random() < 0.6:
            value = "today" if random.random() < 0.7 else self._write.missing()
            own: list[Node] = [self._write.energy(words, value), *shared]
            at = random.randint(0, 1)
            nodes[at:at] = (
                [Block(self._write.key("current"), own)] if random.random() < 0.6 else own
            )
        return nodes

    def _stale_report(self) -> list[Node]:
        """The same for the standard labels, which have their standard units."""
        random = self._random
        names = list(QUANTITIES)[: random.choice((2, 2, 6, 11, 11, 11))]
        label = printed_label if random.random() < 0.7 else str

        def figures(mark: str) -> list[Node]:
            return [Reading(label(name), f"{{{mark}{name}:#}}") for name in names]

        nodes: list[Node] = [Block(self._write.key("stale"), figures("~"))]
        at, chance = random.randint(0, 1), random.random()
        if chance < 0.5:
            nodes[at:at] = (
                [Block(self._write.key("current"), figures(""))] if chance < 0.3 else figures("")
            )
        elif chance < 0.7:
            nodes[at:at] = [Reading(label(name), self._write.missing()) for name in names]
        return [
            self._write.text(self._speller.any("name"), "{id}"),
            *self._write.status(0.3),
            *nodes,
        ]

    def _no_day(self) -> list[Node]:
        nodes = self._write.traps()
        if self._random.random() < 0.25:
            nodes.insert(0, self._write.energy(self._write.today(), self._write.missing()))
        return nodes

    def _solar(self, counters: list[Node]) -> list[Node]:
        random, speller = self._random, self._speller
        if self._grouped and random.random() < 0.6:
            counters = [Block(self._write.key("counters"), counters)]
        left = max(self._size - len(counters) - 3, 1)
        topics = ["power", *dict.fromkeys(random.sample(_SOLAR_TOPICS, min(left // 5, 9)))]
        if speller.language != "en" and random.random() < 0.8:
            topics = [speller.language, *topics[3:]]
        elif random.random() < 0.06:
            topics = ["turbine", *(topic for topic in topics[1:] if topic != "dc")]
        groups = [counters, self._write.status(_FAULT_SHARE)]
        groups += [self._group(topic, left // len(topics) + left // 20) for topic in topics]
        if left > 20 and random.random() < 0.15:
            groups.append(self._appliance(random.choice(_CONSUMERS[:3]), 4, in_block=True))
        heading = [("name", "{id}", 0.25), ("time", "{stamp}", 0.5)]
        head = [
            self._write.text(speller.any(k), v)
            for k, v, share in heading
            if random.random() < share
        ]
        return self._arranged([*head], groups)

    def _group(self, topic: str, count: int) -> list[Node]:
        nodes = self._write.topic(topic, min(count, 6) if topic == "power" else count)
        title = self._speller.key(self._random.choice(self._vocabulary.titles[topic]))
        return [Block(title, nodes)] if self._grouped and nodes else nodes

    def _arranged(self, head: list[Node], groups: list[list[Node]]) -> list[Node]:
        random, chance = self._random, self._random.random()
        random.shuffle(groups)
        nodes = [node for group in groups for node in group]
        if chance < 0.15:
            return sorted(head + nodes, key=lambda node: node.key.lower())
        if chance < 0.25:
            random.shuffle(nodes)
        return head + nodes

    def _appliance(self, topic: str, count: int, in_block: bool) -> list[Node]:
        """Its name always shows what it is, since its counters' keys may not."""
        random, speller = self._random, self._speller
        title, nodes = (
            random.choice(self._vocabulary.titles[topic]),
            self._write.topic(topic, count),
        )
        periods = (speller.usual("today"), speller.any("total"), speller.any("other period"))
        flow = speller.any("flow") if topic not in _CONSUMERS or random.random() < 0.3 else ""
        if topic not in ("weather", "factory") and random.random() < 0.8:
            at = random.randint(0, len(nodes))
            words = (self._write.words(flow, speller.usual("energy"), period) for period in periods)
            nodes[at:at] = [self._write.energy(each) for each in words][: random.randint(1, 3)]
        if random.random() < 0.3:
            state = speller.any(random.choice(("sound", "lost")))
            nodes.append(self._write.text(speller.any("status").split()[-1], state))
        if in_block:
            return [Block(speller.key(title), nodes)]
        return [self._write.text(random.choice(("type", "device", "name", "model")), title), *nodes]

    def _other_device(self) -> list[Node]:
        random = self._random
        self._write.prefix = ""
        topic, count = random.choice(_OTHER_DEVICES), max(self._size // 3, 3)
        own = self._appliance(topic, count, in_block=random.random() < 0.4)
        others = random.sample(("network", "ac"), random.randint(0, 2) * (self._size > 8))
        return own + [node for each in others for node in self._write.topic(each, count // 2)]

    def _forecast(self) -> list[Node]:
        random, speller = self._random, self._speller
        days: list[Node] = [Reading("{date}", "8120")] * random.randint(2, 7)
        nodes: list[Node] = [Block(speller.key(self._write.generation(speller.any("today"))), days)]
        if random.random() < 0.5:
            periods = (speller.usual("today"), "tomorrow", "remaining today", "next hour")
            nodes = [self._write.energy(self._write.generation(period)) for period in periods]
        nodes += self._write.topic("weather", self._size // 6)
        return [
            Block(self._write.key("forecast"), nodes),
            *self._write.topic("info", self._size // 6),
        ]

    def _catalogue(self) -> list[Node]:
        """Says where a device keeps each reading, and gives none."""
        random = self._random
        fields = (
            "register",
            "address",
            "offset",
            "id",
            "length",
            "scale",
            "factor",
            "size",
            "point id",
        )
        own = random.sample(fields[:4], 1) + random.sample(fields[4:], random.randint(0, 2))
        listed = [
            self._write.energy(self._write.today()),
            *self._write.traps()[:4],
            *self._write.topic("ac", self._size // 6),
        ]
        random.shuffle(listed)
        members: list[Node] = [Reading(self._speller.key(field), "62") for field in own]
        if random.random() < 0.3:
            members = [
                Reading("value", "218"),
                members[-1]._replace(key="length"),
                self._write.text("type", "num"),
            ]
        elif random.random() < 0.6:
            members.append(self._write.text("unit", random.choice(("kWh", "Wh"))))
        return self._tagged({each.key: members for each in listed}, ("name", "label", "key"))

    def _nameless(self) -> list[Node]:
        random = self._random
        form = random.choice(("{}", "6400_00{}", "p{}", "reg{}", "v{}", "0x{}", "dp_{}"))
        first = random.choice((1, 100, 83000))
        nodes: list[Node] = [
            Reading(form.format(first + n), str(n % 7 * 31)) for n in range(self._size)
        ]
        return [
            *self._write.topic("info", 2),
            Block(self._write.key("envelope"), nodes, random.random() < 0.4),
        ]
