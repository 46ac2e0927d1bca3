import json

import pytest

from dertrust.core.statements import BUDGET_NOTE
from dertrust.errors import UsageError
from dertrust.learning.corrections import corrected, correction_documents

TEXT = "Soll_MWh 1.5\nIst_MWh 1.25\nV1 0\nV2 0\nRot 90\n"


def figures(*statements, records=()):
    found = corrected(TEXT, "a.txt", list(statements), list(records)).figures
    return {name: (TEXT[f.start : f.end], f.unit, f.value) for name, f in found.items()}


def test_a_figure_is_found_in_whichever_unit_it_is_written():
    assert figures("eg=1500", "GAAG=1.25MWh", "foh=1.5@Rot", "fug=none") == {
        "eg": ("1.5", "MWh", 1500),
        "gaag": ("1.25", "MWh", 1250),
        "foh": ("90", "min", 1.5),
    }


@pytest.mark.parametrize("place", ["4", "V2"])
def test_a_line_or_label_tells_equal_figures_apart(place):
    figure = corrected(TEXT, "a.txt", [f"mug=0@{place}"], []).figures["mug"]
    assert figure.start == TEXT.index("V2 0") + 3


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("pug=0", "stands 2 times"),
        ("eg=77", "no such figure"),
        ("gag=1", "did you mean 'gaag'"),
        ("foh=3kWh", "cannot be in"),
        ("foh", "write it as"),
    ],
)
def test_an_unclear_statement_is_refused(statement, message):
    with pytest.raises(UsageError, match=message):
        figures(statement)


def test_the_readers_figures_stand_and_its_doubts_must_be_settled():
    record = {"eg": 1500.0, "evidence": '{"eg": {"start": 9}}', "abstained": '{"gaag": "unsure"}'}
    assert set(figures("gaag=1250", records=[record])) == {"eg", "gaag"}
    with pytest.raises(UsageError, match="unsure of gaag"):
        figures("fug=none", records=[record])


def test_expanded_documents_keep_their_spans_on_the_figures(tmp_path, rng):
    assert correction_documents(tmp_path, 50, rng).is_empty()
    corrected(TEXT, "a.txt", ["eg=1500", "foh=90min@5"], []).save(tmp_path)
    documents = correction_documents(tmp_path, 100, rng)
    marked = {
        (names[0], text[start:end])
        for text, spans in documents.select("text", "spans").iter_rows()
        for start, end, names, _ in json.loads(spans)
    }
    assert marked == {("eg", "1.5"), ("foh", "90")}
    assert documents["text"].n_unique() > 1


def test_a_damaged_correction_is_named(tmp_path, rng):
    (tmp_path / "broken.json").write_text("{")
    with pytest.raises(UsageError, match=r"broken\.json"):
        correction_documents(tmp_path, 5, rng)


def test_a_budget_that_stood_in_for_eg_is_not_taught_as_eg():
    record = {"eg": 1500.0, "evidence": '{"eg": {"start": 9}}', "notes": BUDGET_NOTE}
    assert set(figures("gaag=1250", records=[record])) == {"gaag"}
