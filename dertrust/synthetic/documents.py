"""Varied documents for the reader: written templates, filled layouts and shuffled sentences."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from random import Random
from string import Template
from typing import Any

import numpy as np
import polars as pl

from dertrust.core.quantities import DER_NAME, QUANTITIES, QUANTITY_NAMES
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.layouts import LayoutWriter
from dertrust.synthetic.logs import printed_label
from dertrust.synthetic.payloads import payload_template
from dertrust.synthetic.slots import SLOT, Document, choose, fill, unmarked
from dertrust.synthetic.templates import Split, Templates, load_templates

# Text as the field has it, with one or two quantities or none. The rest are reports with many.
_FIELD_SHARES = {"device": 0.38, "post": 0.19, "operations": 0.12, "lookalike": 0.05}
_WRITTEN_DEVICE_SHARE, _HEADED_SHARE = 0.25, 0.12
_KIND_SHARES = {"email": 0.29, "report": 0.25, "status": 0.22, "scada": 0.14, "structured": 0.10}
_PROSE = ("email", "report", "status")
_WRITTEN_SHARE, _LAYOUT_SHARE = 0.42, 0.33
_SEVERAL_RECORDS_SHARE, _AMENDED_SHARE = 0.09, 0.1
_OPENINGS = (
    "",
    "",
    "",
    "",
    "{id}: ",
    "{id}\n",
    "Site: {id}\n",
    "{date}, {id}. ",
    "Subject: {id}\n\n",
)
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\n)")
# A sentence that can go into any other document without changing what that one states.
_SMALL_TALK = re.compile(r"[A-Z](?:(?![Ww]h\b|watt|  )[^{}|\n]){15,}[.!?] ")

# What may stand between a figure and the end of its sentence.
_REST_OF_SENTENCE = re.compile(r"[^{.\n]{0,25}(?:\.(?= |\n|$)|(?=\n)|$)")


def varied_documents(
    count: int, rng: np.random.Generator, split: Split = "train", short_share: float = 0.0
) -> pl.DataFrame:
    """Documents with their `kind`, `wording`, true quantities and `spans`.

    Each split has its own written documents, sentences and labels. Only `train` holds documents
    of several records, whose quantities are those of the first. `short_share` of the documents are
    a sentence or two out of a post or an O&M report.
    """
    writer = _Writer(split, Random(int(rng.integers(1 << 62))))
    units, short = list(fleet_units(count, rng).iter_rows(named=True)), round(count * short_share)
    return as_frame([*map(writer.short, units[:short]), *map(writer.document, units[short:])])


def as_frame(documents: Iterable[tuple[str, Document]]) -> pl.DataFrame:
    """A row for each kind and document."""
    rows = [
        {
            "kind": kind,
            "wording": d.wording,
            "text": d.text,
            "spans": json.dumps(d.spans),
            **d.truth,
        }
        for kind, d in documents
    ]
    texts = dict.fromkeys(("kind", "wording", "text", "spans"), pl.String)
    return pl.DataFrame(rows, schema=texts | dict.fromkeys(QUANTITY_NAMES, pl.Float64))


def with_spans(logs: pl.DataFrame) -> pl.DataFrame:
    """Add `spans` to logs in the papers' formats, so that the reader can train on them too."""
    names = {printed_label(name): name for name in QUANTITIES}
    figure = re.compile(rf'\b({"|".join(names)})"?: ([\d.e-]+)')
    spans = [
        json.dumps(
            [
                (*m.span(2), [names[m[1]]], QUANTITIES[names[m[1]]].unit)
                for m in figure.finditer(text)
            ]
            + [(*m.span(), [DER_NAME], None) for m in re.finditer(re.escape(der_id), text)]
        )
        for text, der_id in logs.select("text", "der_id").iter_rows()
    ]
    return logs.with_columns(spans=pl.Series(spans, dtype=pl.String))


class _Writer:
    def __init__(self, split: Split, random: Random) -> None:
        templates = load_templates(split)
        self._split, self._templates, self._random = split, templates, random
        self._filler = [s for s in templates.sentences if not _quantities_in(s)]
        self._borrowed = [
            sentence
            for kind in _PROSE
            for template, _ in templates.documents[kind]
            if not re.search(r"  |\|\n|^>", template, re.MULTILINE)
            for sentence in _SENTENCE_END.split(choose(template, random))
            if self._stands_alone(sentence)
        ]
        self._small_talk: dict[str, list[str]] = defaultdict(list)
        for template, language in templates.documents["post"] + templates.documents["operations"]:
            sentences = _SENTENCE_END.split(choose(template, random))
            # Beside the news of a fault, even an unmarked sentence may tell of it.
            if "{down:" not in template:
                self._small_talk[language] += filter(_SMALL_TALK.fullmatch, sentences)
        self._synonyms = {word: group for group in templates.synonyms for word in group}
        wordings = sorted(self._synonyms, key=len, reverse=True)
        self._wording = re.compile(rf"(?<![\w{{:=/.-])(?:{'|'.join(wordings)})(?![\w}}=])")

    def document(self, unit: dict[str, Any]) -> tuple[str, Document]:
        shares = _FIELD_SHARES.values()
        kind = self._random.choices([*_FIELD_SHARES, None], [*shares, 1 - sum(shares)])[0]
        if kind is None:
            return self._report(unit)
        document = self._field_text(kind, unit)
        # A text of several records has no one set of true figures to be judged by.
        while document.is_unsettled and self._split != "train":
            document = self._field_text(kind, unit)
        return kind, document

    def short(self, unit: dict[str, Any]) -> tuple[str, Document]:
        random, template = self._random, ""
        while not template:
            kind = random.choices(("post", "operations", "lookalike"), (5, 4, 2))[0]
            whole, language = random.choice(self._templates.documents[kind])
            sentences = _SENTENCE_END.split(choose(whole, random))
            # Only its opening shows what a look-alike is about.
            starts = [0] if kind == "lookalike" else _self_contained(sentences)
            if starts and (kind == "lookalike" or "{!" not in whole):
                start = random.choice(starts)
                template = "".join(sentences[start : start + random.choice((1, 1, 1, 2))]).strip()
        template = self._reworded(template, shorten=False) if language == "en" else template
        return kind, fill(template, unit, True, self._templates.names, random, language)

    def _field_text(self, kind: str, unit: dict[str, Any]) -> Document:
        random, names = self._random, self._templates.names
        if kind == "device" and random.random() > _WRITTEN_DEVICE_SHARE:
            # A short payload teaches as much as a long one, for less.
            template = min((payload_template(random, self._split) for _ in range(2)), key=len)
            return fill(template, unit, False, names, random)
        number = random.randrange(len(self._templates.documents[kind]))
        template, language = self._templates.documents[kind][number]
        template = choose(template, random)
        if kind != "device":
            template = self._rambling(template, language)
            template = self._reworded(template, shorten=False) if language == "en" else template
        document = fill(template, unit, kind != "device", names, random, language)
        document.wording = f"{kind} {number}"
        return document

    def _rambling(self, template: str, language: str) -> str:
        """Lose and add sentences that state nothing, so that no document is learnt by heart."""
        random, talk = self._random, self._small_talk[language]
        first, *rest = _SENTENCE_END.split(template)
        sentences = [
            first,
            *(s for s in rest if not _SMALL_TALK.fullmatch(s) or random.random() < 0.75),
        ]
        for _ in range(random.choice((0, 0, 1, 1, 2, 3, 6)) if talk else 0):
            places = [i + 1 for i, s in enumerate(sentences) if s.endswith(" ")]
            sentences.insert(random.choice((0, *places, *places)), random.choice(talk))
        return "".join(sentences)

    def _headed(self, template: str) -> str:
        """Put a heading above a report, and perhaps news of a later period above that."""
        random, headings = self._random, self._templates.headings
        scope = random.choice(("own", "own", "earlier", "earlier", "never", "never", "quoted"))
        has_lead = scope == "quoted" or (scope != "own" and random.random() < 0.6)
        if has_lead or scope == "never":
            template = unmarked(template)
        if scope == "quoted":
            template = re.sub("(?m)^", "> ", f"{random.choice(headings['own'])}\n{template}")
        title = random.choice(
            ("", "Daily report {id}, {date}\n", "Subject: Re: {id}\n\n", "{id}\n")
        )
        lead = random.choice(headings["leads"]) + random.choice(("\n", "\n\n")) if has_lead else ""
        return f"{title}{choose(lead + random.choice(headings[scope]), random)}\n{template}"

    def _report(self, unit: dict[str, Any]) -> tuple[str, Document]:
        random, chance = self._random, self._random.random()
        kind = random.choices(list(_KIND_SHARES), list(_KIND_SHARES.values()))[0]
        wording = None
        if chance < _WRITTEN_SHARE:
            number = random.randrange(len(self._templates.documents[kind]))
            wording = f"{kind} {number}"
            template = choose(self._templates.documents[kind][number][0], random)
            template = self._reworded(template) if kind in _PROSE else self._damaged(template)
        elif chance < _WRITTEN_SHARE + _LAYOUT_SHARE:
            layout = LayoutWriter(self._templates, random)
            kind, template = layout.kind, layout.template()
            template = self._damaged(template) if kind == "scada" else template
            if random.random() < _HEADED_SHARE * (3 if kind in _PROSE else 0.5):
                template = self._headed(template)
        else:
            kind, template = random.choice(_PROSE), self._reworded(self._sentences())
            template = random.choice(_OPENINGS) + template
        if kind != "structured" and random.random() < _AMENDED_SHARE:
            template = amended(template, self._templates, random)
        template = self._with_asides(template, kind)
        several = self._split == "train" and "{id}" in template
        several = several and random.random() < _SEVERAL_RECORDS_SHARE
        repeats = random.choice((2, 3, 5 if len(template) < 500 else 2)) if several else 1
        first, *others = (
            fill(template, unit, kind in _PROSE, self._templates.names, random)
            for _ in range(repeats)
        )
        first.wording = wording
        for other in others:
            first.text += random.choice(("\n", "\n\n", " " if "\n" not in template else "\n"))
            shift = len(first.text)
            first.spans += [(a + shift, b + shift, what, u) for a, b, what, u in other.spans]
            first.text += other.text
        return kind, first

    def _with_asides(self, template: str, kind: str) -> str:
        """Add remarks that state nothing, some of which try to instruct the reader."""
        random, lines = self._random, template.split("\n")
        for _ in range(random.choice((0, 0, 0, 0, 0, 0, 0, 1, 1, 2))):
            breaks = [i for i, line in enumerate(lines) if not line or line.startswith("{stamp}")]
            lead = random.choice(("", "# ", "NOTE: ", "{stamp} {id} " * (kind == "scada")))
            aside = choose(random.choice(self._filler), random)
            aside = self._out_of_scope() if random.random() < 0.4 else aside
            aside = f'"note": "{aside}",' if kind == "structured" and not lead else lead + aside
            lines.insert(random.choice((0, len(lines), len(lines), *breaks[:3])), aside)
        return "\n".join(lines)

    def _stands_alone(self, sentence: str) -> bool:
        quantities, words = _quantities_in(sentence), SLOT.sub("", sentence).lower()
        leans = re.search(r"\{~|:(?:[kMG]?Wh|min|s)\}", sentence) or sentence[-2:-1] not in ".!?"
        cues = self._templates.cues
        cued = all(name in cues and re.search(cues[name], words) for name in quantities)
        return bool(quantities) and cued and not leans

    def _sentences(self) -> str:
        """Sentences in random order, no two of which state the same quantity."""
        random, stated, chosen = self._random, set[str](), list[str]()
        for _ in range(random.choice((1, 2, 3, 3, 5, 8, 15, 30))):
            pool = self._borrowed if random.random() < 0.6 else self._templates.sentences
            sentence = choose(random.choice(pool), random).strip()
            quantities = _quantities_in(sentence)
            if not quantities & stated and (quantities or not chosen or random.random() < 0.35):
                stated |= quantities
                chosen.append(sentence + random.choice((" ", " ", " ", "\n", "\n\n")))
        if random.random() < 0.35:
            chosen.insert(random.randint(1, len(chosen) + 1), self._out_of_scope() + " ")
        return "".join(chosen).strip()

    def _out_of_scope(self) -> str:
        """A sentence with figures, turned into one about another period, a plan or an order."""
        sentence = unmarked(self._random.choice(self._borrowed).strip())
        if sentence[1:2].islower():
            sentence = sentence[0].lower() + sentence[1:]
        return f"{self._random.choice(self._templates.scopes)} {sentence}"

    def _reworded(self, template: str, shorten: bool = True) -> str:
        random, rate = self._random, self._random.choice((0.0, 0.15, 0.3, 0.5))
        template = self._wording.sub(
            lambda m: random.choice(self._synonyms[m[0]]) if random.random() < rate else m[0],
            template,
        )
        if "  " in template or "|" in template:
            return template
        if shorten and random.random() < 0.3:
            template = self._shortened(template)
        if random.random() < 0.12:
            width = random.randint(50, 80)
            template = "\n".join(
                textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
                for line in template.split("\n")
            )
        return template

    def _shortened(self, template: str) -> str:
        """Teaches that quantities may be absent. Only the end goes, since nothing leans on it."""
        sentences = _SENTENCE_END.split(template)
        stating = [index for index, sentence in enumerate(sentences) if _quantities_in(sentence)]
        if len(stating) < 2:
            return template
        kept = "".join(sentences[: self._random.choice(stating[1:])])
        # What is cut off may be what shows that a figure is not to be taken, or names its unit.
        return (
            template if "{~" in kept or re.search(r"\{E|:(?:[kMG]?Wh|min|s)\}", template) else kept
        )

    def _damaged(self, template: str) -> str:
        """Lose, repeat, cut or contradict one line, as a field link does."""
        random, lines = self._random, template.split("\n")
        index = random.randrange(len(lines))
        slot = next((s for s in SLOT.finditer(lines[index]) if s["names"]), None)
        if slot and len(lines) > 8 and "{E}" not in lines[index] and random.random() < 0.4:
            line = lines[index]
            cut = re.sub(r"\{\w*$", "", line[: random.randint(0, slot.start())])
            lines[index : index + 1] = random.choice(([], [line, line], [cut], [cut, line]))
        elif slot and "{stamp}" in lines[index] and random.random() < 0.15:
            rival = SLOT.sub(lambda s: f"{{!{s[0][1:]}" if _is_plain(s) else s[0], lines[index])
            lines.insert(random.randint(index, len(lines)), rival)
        return "\n".join(lines)


def _self_contained(sentences: list[str]) -> list[int]:
    """The places of the sentences that state something, and need no heading or earlier unit."""
    return [
        place
        for place, sentence in enumerate(sentences)
        if (_quantities_in(sentence) or "{down:" in sentence)
        and len(SLOT.sub("", sentence).split()) > 2
        and not re.search(r"  |\||\t|^[^{]*\{\w+:(?:#|[kMG]?Wh)\}", sentence)
    ]


def _is_plain(slot: re.Match[str]) -> bool:
    return slot["names"] in QUANTITIES and not (slot["other"] or slot["word"])


def _quantities_in(template: str) -> set[str]:
    slots = (slot for slot in SLOT.finditer(template) if slot["names"] and not slot["other"])
    return {name for slot in slots for name in slot["names"].split("+")}


def amended(template: str, templates: Templates, random: Random) -> str:
    """Make a template state one of its figures wrongly and then correct it."""
    slots = [slot for slot in SLOT.finditer(template) if slot["names"]]
    stated = [name for slot in slots if not slot["other"] for name in slot["names"].split("+")]
    plain = [s for s in slots if s[0][1:-1] in QUANTITIES and stated.count(s["names"]) == 1]
    if not plain:
        return template
    slot = random.choice(plain)
    name, before, after = slot["names"], template[: slot.start()], template[slot.end() :]
    rest = _REST_OF_SENTENCE.match(after)
    place = random.choice(("inline", "later", "later", "above", *["next"] * (2 if rest else 0)))
    label = random.choice((*QUANTITIES[name].labels, *templates.labels[name][:8]))
    wrong, right = f"{{~{name}}}", slot[0]
    wording = choose(random.choice(templates.amendments[place]), random)
    amendment = Template(wording).substitute(wrong=wrong, right=right, label=label)
    if place == "inline":
        return before + amendment + after
    if place == "next" and rest:
        return f"{before}{wrong}{rest[0]} {amendment}{after[rest.end() :]}"
    mistaken = before + wrong + after
    if place == "later":
        return mistaken + random.choice((" ", "\n", "\n\n")) + amendment
    return f"{amendment}\n\n" + re.sub("(?m)^", "> ", mistaken)
