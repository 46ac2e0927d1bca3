"""Writes a tree of readings as a device prints it: JSON, XML, YAML, tables or lines."""

import re
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from dertrust.synthetic.slots import choose


class Reading(NamedTuple):
    key: str
    value: str
    # Empty if the payload does not show it, or has it in the key.
    unit: str = ""
    is_text: bool = False


class Block(NamedTuple):
    key: str
    members: list[Node]
    # Its members are then the items of a list, whose own keys only lines show.
    is_list: bool = False


type Node = Reading | Block

_BARE_WORDS = frozenset(("true", "false", "null", "0", "1"))
_PYTHON_WORDS = {"true": "True", "false": "False", "null": "None"}
_MEMBER_NAMES = (
    *(("name", "value", "unit"),) * 4,
    *(("Name", "Value", "Unit"),) * 2,
    ("key", "value", "unit"),
    ("n", "v", "u"),
    ("title", "val", "unit"),
    ("variable", "value", "units"),
    ("id", "value", "uom"),
    ("label", "data", "unit"),
    ("point", "reading", "unitOfMeasure"),
    ("channel", "magnitude", "unit_of_measurement"),
    ("par", "val", "unit"),
    ("description", "formattedValue", "symbol"),
    ("fld", "val", "unit"),
    ("data_name", "data_value", "data_unit"),
)
_EXTRAS = (
    *(Reading("d", "2"), Reading("decimals", "1"), Reading("id", "4097"), Reading("scale", "1")),
    *(Reading("type", "float", "", True), Reading("time", "{stamp}", "", True)),
    *(Reading("quality", "good", "", True), Reading("accessMode", "RO", "", True)),
)


class UnitPlacer:
    """Moves each reading's unit into the tree itself, for formats of keys and values alone."""

    def __init__(self, style: str, random: Random) -> None:
        self._style, self._random = style, random
        self._name, self._value, self._unit = random.choice(_MEMBER_NAMES)
        self._unit_first = random.random() < 0.3
        self._extras = random.sample(_EXTRAS, random.choice((0, 0, 0, 1, 1, 2)))
        self._by_inverter = random.random() < 0.12
        self._suffix = random.choice(("Unit", "Unit", "Str", "Units", "Uom", "Text"))
        self._space = random.choice((" ", " ", ""))

    def placed(self, nodes: list[Node]) -> list[Node]:
        readings = [node for node in nodes if isinstance(node, Reading)]
        if self._style in ("records", "arrays") and len(readings) > 1:
            blocks = [new for node in nodes if isinstance(node, Block) for new in self._one(node)]
            return self._listed(readings) + blocks
        return [new for node in nodes for new in self._one(node)]

    def _one(self, node: Node) -> list[Node]:
        if isinstance(node, Block):
            if node.is_list:
                return [Block(node.key, [n for m in node.members for n in self._one(m)], True)]
            return [Block(node.key, self.placed(node.members))]
        if self._style == "object" and not node.is_text:
            return [Block(node.key, self._members(node))]
        if not node.unit:
            return [node]
        with_unit = node.value + self._space + node.unit
        if self._style != "sibling":
            return [Reading(node.key, with_unit, "", True)]
        ending = f"_{self._suffix.lower()}" if "_" in node.key else self._suffix
        if self._suffix in ("Str", "Text") and "{today" in node.value:
            # The twin states the unit, so the bare figure has it too.
            return [node, Reading(node.key + ending, with_unit, "", True)]
        twin = with_unit if self._suffix in ("Str", "Text") else node.unit
        return [node, Reading(node.key + ending, twin, "", True)]

    def _members(self, reading: Reading) -> list[Node]:
        value: Node = reading._replace(key=self._value)
        if self._by_inverter:
            value = Block(self._value + "s", [reading._replace(key="1")])
        unit: list[Node] = [Reading(self._unit, reading.unit, "", True)] if reading.unit else []
        return [*unit, value, *self._extras] if self._unit_first else [value, *unit, *self._extras]

    def _listed(self, readings: list[Reading]) -> list[Node]:
        names = [Reading(self._name, each.key, "", True) for each in readings]
        if self._style == "records":
            key = self._random.choice(("dataList", "points", "items", "datas", "fields", "list"))
            pairs = zip(names, readings, strict=True)
            return [Block(key, [Block("", [n, *self._members(r)]) for n, r in pairs], True)]
        arrays: list[Node] = [Block(self._name + "s", [*names], True)]
        if any(each.unit for each in readings):
            arrays.append(Block("units", [Reading("", r.unit, "", True) for r in readings], True))
        arrays.insert(self._random.randint(1, 2), Block(self._value + "s", [*readings], True))
        return arrays


def as_json(root: Block, random: Random) -> str:
    """JSON, or its likeness as Python or JavaScript prints it."""
    dialect = random.choices(("json", "python", "script"), (85, 10, 5))[0]
    quote = '"' if dialect == "json" else "'"
    key_quote = "" if dialect == "script" else quote
    words = _PYTHON_WORDS if dialect == "python" else {}
    step = random.choice(("", "", "", "  ", "  ", "    ", "\t"))
    colon, comma = (": ", ", ") if step or random.random() < 0.4 else (":", ",")
    all_quoted, inline_leaves = random.random() < 0.2, random.random() < 0.25

    def written(node: Node, indent: str) -> str:
        if isinstance(node, Reading):
            quoted = node.value not in _BARE_WORDS if node.is_text else all_quoted
            return quote + node.value + quote if quoted else words.get(node.value, node.value)
        inner = indent + step
        parts = [
            written(m, inner)
            if node.is_list
            else f"{key_quote}{m.key}{key_quote}{colon}{written(m, inner)}"
            for m in node.members
        ]
        opening, closing = "[]" if node.is_list else "{}"
        if not step or not parts or (inline_leaves and indent and len(parts) < 5):
            return opening + comma.join(parts) + closing
        return f"{opening}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{closing}"

    text, chance = written(root, ""), random.random()
    if chance < 0.05:
        escaped = text.replace('"', r"\"").replace("\n", r"\n" if chance < 0.01 else "")
        return choose(random.choice(_WRAPPERS), random).replace("$body", escaped)
    if chance < 0.12:
        pattern, damage = random.choice(_DAMAGE)
        return re.sub(pattern, damage, text, count=1)
    return text


_WRAPPERS = (
    '{"status": 200, "headers": {"content-type": "application/json"}, "body": "$body"}',
    "- request:\n    method: GET\n    uri: http://192.168.1.9/data\n  response:\n    body:\n"
    '      string: "$body"\n    status:\n      code: 200\n      message: OK',
    '{"topic":"<<tele/dev/SENSOR|home/data>>","payload":"$body","qos":0,"retain":false}',
    '{stamp} <<DEBUG|INFO>> <<response|received|msg.payload : string[412]>> "$body"',
)
# A trailing comma, a blanked value, a lost brace at either end, and a part left out.
_DAMAGE = (
    (r"(?=\s*\}$)", ","),
    (r"(?<=: )[\d.]+(?=,)", ""),
    (r"\}$", ""),
    (r"^\{", ""),
    (r",(?=\n)", ",\n  ..."),
)


def as_yaml(root: Block, random: Random) -> str:
    quote = random.choice(("", "", "'"))

    def lines(block: Block) -> Iterator[str]:
        for node in block.members:
            lead = "-" if block.is_list else f"{node.key}:"
            if isinstance(node, Reading):
                yield (
                    f"{lead} {quote}{node.value}{quote}" if node.is_text else f"{lead} {node.value}"
                )
            elif block.is_list:
                yield from (("  " if i else "- ") + line for i, line in enumerate(lines(node)))
            else:
                yield lead
                yield from ("  " + line for line in lines(node))

    return "\n".join(lines(root))


def as_xml(root: Block, random: Random) -> str:
    step = random.choice(("", "  ", "  ", "\t"))
    attributes = random.random() < 0.25

    def written(node: Node, indent: str) -> str:
        tag = node.key or "item"
        if isinstance(node, Reading):
            unit = f' unit="{node.unit}"' if node.unit else ""
            if attributes:
                return f'{indent}<{tag} value="{node.value}"{unit}/>'
            return f"{indent}<{tag}{unit}>{node.value}</{tag}>"
        inside = "".join(written(member, indent + step) for member in node.members)
        return f"{indent}<{tag}>{inside}{indent}</{tag}>"

    prolog = random.choice(("", '<?xml version="1.0" encoding="UTF-8"?>'))
    tag = random.choice(("root", "response", "data", "Status"))
    return (prolog + written(root._replace(key=tag), "\n" if step else "")).lstrip()


def as_lines(root: Block, layout: dict[str, str], random: Random) -> str:
    """`layout` is one of those in payloads.yaml, with its choices made."""
    # Formatting with `%` is much faster than a `string.Template`.
    line, width = (
        re.sub(r"\$([a-z]+)", r"%(\1)s", layout["line"].replace("%", "%%")),
        random.randint(16, 34),
    )
    register, lines, last_path = random.choice((0, 500, 3000, 30000)), [], list[str]()
    for path, reading in _flattened(root, []):
        key = reading.key
        if "section" not in layout:
            key = layout["path"].join([*path, key])
        elif path != last_path:
            lines.append(layout["section"].replace("$title", " ".join(last_path := path)))
        if "numeric" in layout and reading.is_text and "{down" not in reading.value:
            continue
        register += random.randint(1, 2)
        fields = {"key": key, "padded": key.ljust(width), "register": register}
        text = line % (fields | {"value": reading.value, "unit": reading.unit})
        lines.append(text if reading.unit else _NO_UNIT.sub("", text))
    return layout.get("head", "") + layout.get("join", "\n").join(lines) + layout.get("tail", "")


_NO_UNIT = re.compile(r" [(\[][)\]]| +$")


def as_table(root: Block, random: Random) -> str:
    """A column for each reading, and a row for each snapshot."""
    readings = [r._replace(key=" ".join([*path, r.key])) for path, r in _flattened(root, [])]
    form = random.choice(("{}({})", "{} [{}]", "{} ({})", "{}/{}"))
    headings = [form.format(r.key, r.unit) if r.unit else r.key for r in readings]
    separator = random.choice(("  ", "   ", " | ", ",", ";", "\t"))
    widths = [max(len(heading), 8) * (" " in separator) for heading in headings]
    header = separator.join(map(str.ljust, headings, widths, strict=True))
    # A slot is wider than what fills it, which is about six characters.
    cells = [
        r.value + " " * (width - (6 if "{" in r.value else len(r.value)))
        for r, width in zip(readings, widths, strict=True)
    ]
    row, lead = separator.join(cells).rstrip(), random.choice(("time", "Time", "Timestamp"))
    rule = "-" * len(header) + "\n" if " " in separator and random.random() < 0.5 else ""
    if "{stamp}" not in row:
        header, row = lead + separator + header, "{time}" + separator + row
    return f"{header}\n{rule}{snapshots(row, random.choice((1, 1, 2, 3, 6)))}"


def snapshots(text: str, count: int) -> str:
    """`text` and later readings of the same counters."""
    return text + ("\n" + text.replace("{today", "{!today")) * (count - 1)


def chosen(layout: dict[str, Any], random: Random) -> dict[str, str]:
    return {name: choose(str(text), random) for name, text in layout.items()}


def _flattened(block: Block, path: list[str]) -> Iterator[tuple[list[str], Reading]]:
    """A block's own readings come first, so that none stands under another block's heading."""
    yield from ((path, node) for node in block.members if isinstance(node, Reading))
    for node in block.members:
        if isinstance(node, Block):
            yield from _flattened(node, path if node.is_list else [*path, node.key])
