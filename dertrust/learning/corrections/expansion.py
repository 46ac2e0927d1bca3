"""Expands a few corrected documents into many for training.

The reader never sees a figure's digits, so only the rest needs varying: which lines are there,
and their order in a log. Training itself swaps words at random, which covers names and remarks.
"""

import re
from pathlib import Path
from random import Random

import numpy as np
import polars as pl

from dertrust.core.quantities import QUANTITIES, UNIT_FACTORS
from dertrust.learning.corrections.files import Correction, load_corrections
from dertrust.parsing.dates import TIME
from dertrust.parsing.units import find_unit
from dertrust.readers.text.vocabulary import subwords
from dertrust.synthetic.documents import as_frame
from dertrust.synthetic.slots import Document

_LINE_LOSS = 0.03
# Beyond this, more copies of one correction would only crowd out the other training text.
_MOST_COPIES = 500


def correction_documents(folder: Path, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Up to `count` documents, and at least one for each correction in `folder`."""
    corrections = load_corrections(folder)
    random = Random(int(rng.integers(1 << 62)))
    copies = min(max(count // max(len(corrections), 1), 1), _MOST_COPIES)
    return as_frame(
        ("correction", _varied(correction, random if copy else None))
        for correction in corrections
        for copy in range(copies)
    )


def _varied(correction: Correction, random: Random | None) -> Document:
    lines = [match.span() for match in re.finditer(r"[^\n]*\n|[^\n]+", correction.text)]
    figures = {
        line: {n: f for n, f in correction.figures.items() if line[0] <= f.start < line[1]}
        for line in lines
    }
    if random:
        # Timestamped lines stand alone. Others may lean on a heading, so they keep their order.
        if all(re.search(TIME, correction.text[a:b]) for a, b in lines if figures[a, b]):
            lines = random.sample(lines, len(lines)) if random.random() < 0.5 else lines
        lines = [line for line in lines if len(figures[line]) != 1 or random.random() > _LINE_LOSS]
    document = Document()
    for start, end in lines:
        if document.text and not document.text.endswith("\n"):
            document.text += "\n"
        shift = len(document.text) - start
        for name, figure in figures[start, end].items():
            document.truth[name] = figure.value
            unit = figure.unit if figure.value else _unit_of_zero(correction, name)
            document.spans.append((figure.start + shift, figure.end + shift, [name], unit))
        document.text += correction.text[start:end]
    return document


def _unit_of_zero(correction: Correction, name: str) -> str | None:
    """A zero fits every unit. A vendor who names none is taken to use one for all like figures."""
    dimension = QUANTITIES[name].dimension
    words = (part for word in re.findall(r"[^\W\d_]+", correction.text) for part in subwords(word))
    if any(find_unit(word) in UNIT_FACTORS[dimension] for word in words):
        return None
    used = {f.unit for f in correction.figures.values() if f.value} & UNIT_FACTORS[dimension].keys()
    return used.pop() if len(used) == 1 else None
