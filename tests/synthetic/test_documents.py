import json
import re
from random import Random

import numpy as np
import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.synthetic.documents import varied_documents
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.slots import SLOT, choose, fill, unmarked
from dertrust.synthetic.templates import load_templates

SPLITS = ("train", "calibration", "test")


def written(split):
    templates = load_templates(split)
    return {
        *templates.sentences,
        *(text for kind in templates.documents.values() for text, _ in kind),
    }


def test_no_wording_is_in_two_splits():
    assert sum(len(written(split)) for split in SPLITS) == len(set().union(*map(written, SPLITS)))


def test_every_slot_and_choice_in_the_corpus_is_well_formed():
    stray = re.compile(
        rf"<<.*\||\{{[~!]?(?:\w+=)?(?:{'|'.join(QUANTITY_NAMES)})(?:[+:][\w#+:]*)?\}}"
    )
    templates = set().union(*map(written, SPLITS))
    assert [t for t in templates if stray.search(SLOT.sub("", choose(t, Random(0))))] == []


def test_spans_and_truth_follow_the_slots(rng):
    unit = fleet_units(1, rng).row(0, named=True) | {"eg": 1500.0, "foh": 2.0}
    template = "{eg:MWh} MWh (budget {~eg}), {no=foh+fug} trips, SH {sh} or {!sh}"
    document = fill(template, unit, False, load_templates("train").names, Random(0))
    assert document.truth == {"eg": 1500, "foh": 0, "fug": 0}
    assert [(document.text[a:b], names) for a, b, names, _ in document.spans[:2]] == [
        ("1.5", ["eg"]),
        ("no", ["foh", "fug"]),
    ]


def test_statements_and_day_counters_are_marked_unless_they_are_out_of_scope(rng):
    unit = fleet_units(1, rng).row(0, named=True) | {"eg": 100.0}
    template = "{today:?} {budget:kWh} {below} {from}-{to} is {down:still off}"
    names = load_templates("train").names
    document = fill(template, unit, False, names, Random(0))
    assert document.truth == {"eg": 107}
    assert [marks for _, _, marks, _ in document.spans] == [
        *(["gaag", "running", "unitless"], ["budget"], ["below"], ["from"], ["to"], ["fault"])
    ]
    left = fill(unmarked(template), unit, False, names, Random(0))
    assert (left.truth, left.spans, left.text[-12:]) == ({}, [], "is still off")


def test_a_seed_fixes_the_documents_and_each_true_figure_has_a_span():
    first, again = (varied_documents(200, np.random.default_rng(4)) for _ in range(2))
    assert first.equals(again)
    for row in first.iter_rows(named=True):
        spanned = {name for _, _, names, _ in json.loads(row["spans"]) for name in names}
        spanned |= {"eg"} if "budget" in spanned else set()
        assert {name for name in QUANTITY_NAMES if row[name] is not None} <= spanned


def test_short_documents_are_short_and_mostly_state_something(rng):
    short = varied_documents(200, rng, short_share=1)
    assert short["text"].str.len_chars().median() < 150
    assert (short.filter(pl.col("kind") != "lookalike")["spans"] != "[]").all()
