"""No row is lost inside a file, and none loses its DER, whatever the units are called."""

import json

import pytest

from dertrust.files import text
from dertrust.readers.tables.holds import PIECE_ROWS

from .containers import (
    FAILING,
    SOUND,
    csv,
    document,
    grid,
    mail,
    nameless,
    open_document,
    unit,
    workbook,
)

ROOF, BARN, SHED = unit("Roof"), unit("Barn", FAILING), unit("Shed")
VERDICTS = [("Roof", "trusted"), ("Barn", "untrusted"), ("Shed", "trusted")]
KEYED = {"Roof": nameless(), "Barn": nameless(FAILING), "Shed": nameless()}


def noted(*notes):
    return csv(grid(*({"notes": n} | u for n, u in zip(notes, (ROOF, BARN, SHED), strict=True))))


FILES = {
    "ditto.csv": noted('"', "dead", '"'),
    "one-ditto.csv": noted("ok", '"', "ok"),
    "unclosed.csv": noted('"washed', "dead", '"fine, so far"'),
    "two-lines.csv": noted('"washed,\nand 2, 3 checked"', "dead", "ok"),
    "separators.csv": csv(grid(ROOF)) + csv(grid(BARN, SHED)).replace(",", ";").replace(".", ","),
    "pasted.eml": mail({}, f"Hello,\n\n{csv(grid(ROOF, BARN, SHED))}\nRegards"),
    "keyed.json": json.dumps(KEYED),
    "keyed-as-typed.json": f"// June\n{json.dumps(KEYED)[:-1]},}}",
    "pasted-on-a-mac.txt": f"Hello,\n\n{csv(grid(ROOF, BARN, SHED))}\nRegards".replace("\n", "\r"),
    "from-a-mac.csv": noted('"washed|twice"', "dead", "ok").replace("\n", "\r").replace("|", "\n"),
    "keyed-within.json": document(version=2, units=KEYED),
    "key-twice.json": f'{{"units": {json.dumps([ROOF, BARN])}, "units": {json.dumps([SHED])}}}',
    "run-together.json": json.dumps([ROOF, BARN, SHED]).replace("}, {", ", "),
}


@pytest.mark.parametrize("name", FILES)
def test_each_unit_has_its_row(scored, name):
    rows, refusals = scored(name, FILES[name])
    assert (rows["der_id", "verdict"].rows(), refusals) == (VERDICTS, [])


def test_a_pasted_table_of_one_row_names_its_der(scored):
    rows, _ = scored("a.eml", mail({}, f"Hello,\n\n{csv(grid(BARN))}\nRegards"))
    assert rows["der_id"].to_list() == ["Barn"]


def test_a_quoted_document_that_holds_a_table_stays_one_cell(scored):
    rows, refusals = scored("a.csv", f'der_id,text\nBarn,"{csv(grid(FAILING))}"\n')
    assert (rows["der_id", "gaag"].rows(), refusals) == ([("Barn", 100)], [])


def test_a_ditto_mark_is_no_name(scored):
    rows, (refusal,) = scored("a.csv", csv(grid(ROOF, unit('"', FAILING), SHED)))
    assert (rows["der_id"].to_list(), refusal.row) == (["Roof", "Shed"], 3)


@pytest.mark.parametrize("remark", ["Barn tripped all day - no data", "Roof: meter not read"])
@pytest.mark.parametrize(
    ("name", "saved"), [("a.csv", csv), ("a.xlsx", lambda g: workbook({"A": g}))]
)
def test_a_remark_in_place_of_a_row_is_refused(scored, remark, name, saved):
    header, first, last = grid(ROOF, SHED)
    rows, (refusal,) = scored(name, saved([header, first, [remark], last]))
    assert (rows.height, refusal.row) == (2, 3)
    assert remark in refusal.cause


def test_headings_and_footnotes_are_passed_over_unless_a_unit_is_down(scored):
    header, first, last = grid(ROOF, SHED)
    table = csv([header, first, [], ["On the north side"], last, ["Section: South"], first])
    assert scored("a.csv", table + "No unit was offline\nShed tripped for a minute\n")[1] == []
    assert "Barn" in scored("a.csv", table + "Barn tripped all day\n")[1][0].cause


@pytest.mark.parametrize("name", ["Barn", 1002])
@pytest.mark.parametrize(
    "saved",
    [
        lambda names: document(units=[ROOF, SHED], offline=names),
        lambda names: document(**ROOF, offline_units=names),
        lambda names: json.dumps([ROOF | {"offline": names}, SHED]),
    ],
)
def test_a_unit_that_is_listed_as_offline_is_refused(scored, saved, name):
    (refusal,) = scored("a.json", saved([name, "Roof"]))[1]
    assert refusal.cause == f"no record found for {name}, which it names"


def test_a_figure_that_is_given_twice_is_not_taken(scored):
    rows, _ = scored("a.json", json.dumps([ROOF]).replace('"eg"', '"gaag": 100, "eg"'))
    assert rows["eg", "gaag"].rows() == [(1431, None)]


@pytest.mark.parametrize("silent", [None, {}, {"status": "offline"}, "offline", {"gaag": 0}])
def test_a_keyed_unit_with_no_figures_is_accounted_for(scored, silent):
    rows, refusals = scored(
        "a.json", json.dumps({"1001": nameless(), "1002": silent, "1003": nameless()})
    )
    assert rows["der_id"][0] == "1001"
    assert len(refusals) + rows.height == 3


def test_the_sections_of_one_report_name_no_unit(scored):
    rows, refusals = scored("PV-1.json", document(kpis=nameless(), modem={"is": "down"}, x=None))
    assert (rows["der_id"].to_list(), refusals) == (["PV-1"], [])


def test_keys_that_are_periods_name_no_unit(scored):
    rows, _ = scored("PV-1.json", json.dumps({"2026-06-14": FAILING, "2026-06-15": SOUND}))
    assert rows["der_id", "gaag"].rows() == [("PV-1", 100), ("PV-1", 1398)]


def test_a_merged_name_in_ods_counts_in_each_row(scored):
    days = grid(ROOF, unit(None, FAILING) | {"date": "2026-06-15"}, SHED)
    rows, refusals = scored("a.ods", open_document(days))
    assert (rows["der_id"].to_list(), refusals) == (["Roof", "Roof", "Shed"], [])


@pytest.mark.parametrize("block_bytes", [text.BLOCK_BYTES, 100_000])
@pytest.mark.parametrize("place", [0, PIECE_ROWS + 1])
def test_one_date_anywhere_shows_the_order_of_a_long_table(scored, monkeypatch, block_bytes, place):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    lines = [f"PV-{n},01/06/2026,5,5\n" for n in range(PIECE_ROWS + 1)]
    lines.insert(place, "PV-0,13/06/2026,5,5\n")
    rows, refusals = scored("a.csv", "der_id,date,eg,gaag\n" + "".join(lines))
    assert (rows.height, refusals) == (len(lines), [])
    assert {start[:10] for start in rows["period_start"]} == {"2026-06-01", "2026-06-13"}
