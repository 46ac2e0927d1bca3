"""Makes a template from a layout and a draw of labels."""

import re
from collections.abc import Callable
from random import Random
from string import Template
from typing import NamedTuple

from dertrust.core.quantities import DISTRACTORS, QUANTITIES
from dertrust.synthetic.logs import printed_label
from dertrust.synthetic.slots import choose
from dertrust.synthetic.templates import Templates

# The quantity whose look each kind of distractor borrows.
_LOOKS_LIKE = {
    "other_energy": "eg",
    "other_hours": "sh",
    "other_count": "cexmsg",
    "other": "cuxmsg",
    "budget": "eg",
    "availability": "cuxmsg",
}
_WANTED = (*QUANTITIES, "budget", "availability")
_OUT_OF_SCOPE = (
    *("forecast", "last month", "previous", "prev", "ytd", "year to date", "lifetime", "last good"),
    *("prior", "last year", "cumulative", "limit", "mtd", "next month"),
)
_UNKNOWN = ("NaN", "null", "pending", "n/a", "--", "unknown", "TBC", "?", "ERR")
_JOINS: tuple[Callable[[list[str]], str], ...] = (
    "_".join,
    "_".join,
    lambda words: "_".join(words).upper(),
    lambda words: "".join(word.capitalize() for word in words),
    lambda words: words[0] + "".join(word.capitalize() for word in words[1:]),
    ".".join,
    "-".join,
)
_SPACED: tuple[Callable[[list[str]], str], ...] = (
    " ".join,
    lambda words: " ".join(words).capitalize(),
)


class Field(NamedTuple):
    name: str
    label: str
    group: str = ""


class LayoutWriter:
    """One document's choices: its layout, its way of joining words and its units."""

    def __init__(self, templates: Templates, random: Random) -> None:
        self._templates, self._random = templates, random
        drawn = random.choices(templates.layouts, [d.get("weight", 1) for d in templates.layouts])[
            0
        ]
        self._layout = {key: choose(str(text), random) for key, text in drawn.items()}
        self.kind = self._layout["kind"]
        self._spaced = self._layout.get("style") == "words"
        self._join = random.choice(_SPACED if self._spaced else _JOINS)
        self._standard = random.random() < drawn.get("standard", 0.25)
        self._formal_share = random.choice((0.1, 0.1, 0.9))
        self._abbreviate = random.random() < 0.25
        self._time_unit = random.choice(("h", "h", "h", "h", "h", "min", "s"))
        self._units_in_tags = random.random() < 0.8
        self._shuffle = random.random() < 0.6

    def template(self) -> str:
        layout = self._layout
        groups = self._nested_fields() if "open" in layout else [self._flat_fields()]
        body = "".join(self._group(fields) for fields in groups if fields)
        preface = ""
        if not self._units_in_tags and "$tag" in layout["line"] + layout.get("heading", ""):
            notes = (
                "",
                "",
                "# energy in {E}\n",
                "All energy figures are in {E}.\n",
                "units: {E}, h\n",
            )
            preface = self._random.choice(notes)
        return preface + layout.get("head", "") + body + layout.get("tail", "")

    def _group(self, fields: list[Field]) -> str:
        layout = self._layout
        join = layout.get("join", "\n")
        parts = [self._parts(field) for field in fields]

        def row(key: str) -> str:
            return join.join(Template(layout[key]).safe_substitute(part) for part in parts)

        header = row("heading") + layout["between"] if "heading" in layout else ""
        opening, closing = (
            Template(layout.get(key, "")).safe_substitute(parts[0]) for key in ("open", "close")
        )
        rows = row("line")
        if "next_row" in layout:
            further = layout["next_row"] + join.join(part["second"] for part in parts)
            rows += further * self._random.randint(1, 5)
        return opening + header + rows + closing

    def _wanted(self) -> list[str]:
        absent = self._random.choice((0, 0, 0, 0, 0, 1, 2, 4, 6, 7, 8, 8, 9, 10))
        dropped = self._random.sample(list(QUANTITIES), absent)
        return [name for name in QUANTITIES if name not in dropped]

    def _flat_fields(self) -> list[Field]:
        random = self._random
        fields = [Field(name, self._label(name)) for name in self._wanted()]
        for _ in range(random.choices((0, 1, 2, 3, 5, 50), (35, 20, 15, 15, 14, 1))[0]):
            fields.insert(random.randint(0, len(fields)), self._distractor())
        if self._shuffle:
            random.shuffle(fields)
        return fields

    def _label(self, name: str) -> str:
        if self._standard:
            return printed_label(name) if self._random.random() < 0.7 else name
        formal = self._random.random() < self._formal_share
        return self._random.choice(
            QUANTITIES[name].labels if formal else self._templates.labels[name]
        )

    def _distractor(self) -> Field:
        random = self._random
        kinds = {"energy": "other_energy", "time": "other_hours", "count": "other_count"}
        if random.random() < 0.25:
            quantity = random.choice(list(QUANTITIES.values()))
            words = [random.choice(_OUT_OF_SCOPE), self._label(quantity.name)]
            random.shuffle(words)
            return Field(kinds[quantity.dimension], " ".join(words))
        if random.random() < (0.6 if self._standard else 0.1):
            quantity = random.choice(list(DISTRACTORS.values()))
            return Field(kinds[quantity.dimension], quantity.labels[not self._standard])
        kind = random.choices(list(_LOOKS_LIKE), (4, 4, 4, 4, 1, 1))[0]
        if kind not in _WANTED and random.random() < 0.15:
            # A label that says nothing must not be taken for whichever quantity is missing.
            return Field(
                kind, "".join(random.choices("abcdefghiklmnoprstuvwxz", k=random.randint(3, 6)))
            )
        return Field(kind, random.choice(self._templates.labels[kind]))

    def _nested_fields(self) -> list[list[Field]]:
        random, wanted = self._random, self._wanted()
        groups = []
        for group in random.choice(self._templates.groups):
            heading = random.choice(group["headings"])
            fields = [
                Field(name, random.choice(labels), heading)
                for name, labels in group["members"].items()
                if name in wanted or (name in _LOOKS_LIKE and random.random() < 0.5)
            ]
            groups.append(random.sample(fields, len(fields)) if self._shuffle else fields)
        if random.random() < 0.25:
            scope = random.choice(_OUT_OF_SCOPE)
            names = random.sample(list(QUANTITIES), random.choice((1, 2, 3, 5, 11)))
            groups.append([Field(f"~{name}", self._label(name), scope) for name in names])
        return random.sample(groups, len(groups)) if self._shuffle else groups

    def _parts(self, field: Field) -> dict[str, str]:
        random = self._random
        name = _LOOKS_LIKE.get(field.name, field.name.lstrip("~"))
        slot = field.name if field.name in _WANTED else f"~{name}"
        dimension = QUANTITIES[name].dimension
        says_hours = re.search(
            r"h(ou)?rs?\b|^\w{1,4}h(.vu)?$|stunden|horas|heures", field.label, re.I
        )
        cells = self._layout["line"] + self._layout.get("heading", "")
        names_unit = "$unit" in cells or ("$tag" in cells and self._units_in_tags)
        time_unit = "h" if says_hours or not names_unit else self._time_unit
        unit = {
            "energy": "{E}",
            "time": time_unit,
            "count": random.choice(("", "%" if field.name == "availability" else "count")),
        }[dimension]
        form = time_unit if dimension == "time" else "#"
        label = self._written(field.label)
        tag = label
        if (
            self._units_in_tags
            and dimension != "count"
            and not (says_hours and dimension == "time")
        ):
            tag = f"{label} ({unit})" if self._spaced else f"{label}_{unit}"
        number, value = f"{{{slot}:{form}}}", f"{{{slot}}}"
        if random.random() < 0.02:
            number = value = random.choice(_UNKNOWN)
        return {
            "label": label,
            "tag": tag,
            "group": self._written(field.group or "data"),
            "unit": unit,
            "number": number,
            "value": value,
            "other": f"{{~{name}:{form}}}",
            "plan": f"{{{'budget' if field.name == 'gaag' else f'~{name}'}:{form}}}",
            "second": f"{{{'!' * (field.name in _WANTED)}{slot}:{form}}}",
        }

    def _written(self, label: str) -> str:
        if " " not in label:
            return label
        words = label.split()
        if self._abbreviate:
            words = [self._shortened(word) for word in words]
        return self._join(words)

    def _shortened(self, word: str) -> str:
        chance = self._random.random()
        if len(word) < 6 or chance > 0.6:
            return word
        if chance < 0.12:
            return (word[0] + re.sub("[aeiou]", "", word[1:]))[: self._random.randint(4, 5)]
        return word[: self._random.randint(3, 5) + 2 * word.startswith("un")]
