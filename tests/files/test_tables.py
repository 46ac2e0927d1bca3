import gzip
import io
import json
from dataclasses import replace
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from dertrust.errors import RefusedError
from dertrust.files import delimited, text
from dertrust.files.finding import input_file
from dertrust.files.tables import read_table, table_parts

CLEAN = "name,power,wind\nSüd-1,1234.5,7\nÉole 2,0.25,12\n"
OBJECTS = [
    {"name": "Süd-1", "power": 1234.5, "wind": 7},
    {"name": "Éole 2", "power": 0.25, "wind": 12},
]
GERMAN = "name;power;wind\nSüd-1;1.234,5;7\nÉole 2;0,25;12\n"


def workbook(**sheets):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return saved.getvalue()


def parquet(frame):
    saved = io.BytesIO()
    frame.write_parquet(saved)
    return saved.getvalue()


HEADER, *BODY = [list(OBJECTS[0]), *(list(row.values()) for row in OBJECTS)]
SAVED_FORMS = {
    "clean": CLEAN,
    "title rows": "Fleet export\nSite:,North,\nCapacity,100,\n\n" + CLEAN,
    "comments": "# exported today, by a logger\n#\n# " + CLEAN + "# end\n",
    "units row": CLEAN.replace("wind\n", "wind\n,[kW],[m/s]\n"),
    "group row": ",Readings,\n" + CLEAN,
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaced thousands": GERMAN.replace("1.234", "1\u00a0234"),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("7\n", "7,\n").replace("12\n", "12,,\n"),
    "latin-1": CLEAN.encode("latin-1"),
    "utf-16": CLEAN.encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "upper case": CLEAN.replace("name,power", "NAME,Power"),
    "repeated header and total": CLEAN.replace("7\n", "7\nname,power,wind\n") + "Total,1234.75,\n",
    "row of dashes": CLEAN.replace("wind\n", "wind\n,-,-\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "commented json": "// exported today\n" + json.dumps(OBJECTS),
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json array": json.dumps(OBJECTS, indent=1),
    "nested json": json.dumps({"site": {"unit": "kW", "values": OBJECTS}}),
    "parquet": parquet(pl.DataFrame(OBJECTS)),
    "xlsx": workbook(Notes=[["Read me"]], Data=[["Export"], [], HEADER, *BODY]),
    "xlsx in two sheets": workbook(May=[HEADER, BODY[0]], June=[HEADER, BODY[1]]),
}


@pytest.fixture
def read(save):
    return lambda content, *options: read_table(input_file(save("table.csv", content)), *options)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_clean_rows(read, form):
    table = read(SAVED_FORMS[form])
    assert table.column("name").str.strip_chars().to_list() == ["Süd-1", "Éole 2"]
    assert table.numbers("power").to_list() == [1234.5, 0.25]
    assert table.numbers("wind").to_list() == [7, 12]
    assert not table.bad_rows


def test_titles_units_and_row_numbers_are_kept(read):
    table = read("# Turbine: K1\n\ntime,power,wind\n,kW,m/s\n2026-01-01,1,2\n\n2026-01-02,3,4\n")
    assert table.title == ("# Turbine: K1",)
    assert table.headers["power"] == ("power", "kW")
    assert table.rows.to_list() == [5, 7]


def test_repeated_and_empty_names_become_distinct(read):
    assert read(",p,p\n2026-01-01,1,2\n").cells.columns == ["column_1", "p", "p_2"]
    grouped = read(",INV A,,INV B,\ntime,power,volts,power,volts\n2026-01-01,1,2,3,4\n")
    assert grouped.numbers("INV B volts").to_list() == [4]
    with pytest.raises(RefusedError, match="several columns"):
        grouped.column("power")


def test_only_named_columns_are_loaded_and_a_missing_one_names_the_nearest(read):
    table = read(CLEAN, ["WIND", "powr"])
    assert table.cells.columns == ["wind"]
    with pytest.raises(RefusedError, match="no column 'powr'; the nearest are power"):
        table.column("powr")


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("a,b\n1.234,5\n", 1.234),
        ("a;b\n1.234;0,5\n", 1234),
        ("a;b\n1.234;0.5\n", 1.234),
        ("a;b\n1,234;1.000.000\n", 1.234),
        ('a,b\n"1,234",2.50\n', 1234),
        ("a;b\n0,234;5\n", 0.234),
        ("a;b\n1 234,567;5\n", 1234.567),
        ("a,b\nNaN,5\n", None),
        ("a,b\ninf,5\n", None),
    ],
)
def test_the_file_settles_its_decimal_mark(read, content, value):
    assert read(content, ["a"]).numbers("a").to_list() == [value]


@pytest.mark.parametrize("content", ["a;b\n1.234;5\n", "a\tb\n1,234\t5\n", 'a,b\n"1,234",5\n'])
def test_a_mark_that_could_be_either_is_refused_unless_told(read, content):
    with pytest.raises(RefusedError, match=r"row 2, column 'a': 1.234 is ambiguous"):
        read(content).numbers("a")
    told = (replace(read(content), title=(f"Language;{name}",)) for name in ("de-DE", "English"))
    both = {table.numbers("a")[0] for table in told}
    assert both == {1.234, 1234}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=5), st.sampled_from(".' "))
def test_grouped_numbers_with_decimal_commas_round_trip(tmp_path_factory, cents, group):
    written = [f"{c / 100:_.2f}".replace(".", ",").replace("_", group) for c in cents]
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    path.write_text("id;x\n" + "".join(f"u;{number}\n" for number in written))
    assert read_table(input_file(path)).numbers("x").to_list() == [c / 100 for c in cents]


def test_bad_rows_are_listed_and_the_others_kept(read):
    table = read("id,a,b\nx,1,2\ny,1,5,2\nz,3\n")
    assert table.column("id").to_list() == ["x"]
    assert [row for row, _ in table.bad_rows] == [3, 4]
    cut = read("id,a,b\nx,100,2\ny,10")
    assert (cut.cells.height, [row for row, _ in cut.bad_rows]) == (1, [3])
    assert read("a,b,id\nbad,cells,x\n1,2,y\n3,4,z\n").cells.height == 3
    lines = read('{"a": 1}\n{"a": 2}\n{"a": \n7\n{"a": 3}\n')
    assert lines.numbers("a").to_list() == [1, 2, 3]
    assert [row for row, _ in lines.bad_rows] == [3, 4]


@pytest.mark.parametrize(
    ("content", "bad"),
    [
        ("id,a,b,c\nx,1,2,3\ny,1,3\nz,1,2,3\n", [3]),
        ("id,a,b,c\nx,1,3\ny,1,3\n", [2, 3]),
        ('id,a,b,c\nx,1,2,3\n"y, old",1,3\n', [3]),
        ("id,a,b,state\nx,1,2,ok\ny,1,2\nz,2,ok\n", [4]),
        ("id,a,b,note\nx,1,2\ny,1,2\n", []),
        ("id,a,b,\nx,1,2\ny,1,\n", []),
        ("id,a,b\nx,1,2\ny,1,2,,5\n", [3]),
    ],
)
def test_a_short_row_is_bad_unless_nothing_can_have_shifted(read, content, bad):
    assert [row for row, _ in read(content).bad_rows] == bad


STACKED = [
    *(["Energy in MWh"], ["DER: A"], ["day", "p", "q"], ["2026-06-01", 1, 2], []),
    *(["day", "q", "p"], ["2026-06-02", 4, 3], ["day", "q", "p"], ["2026-06-03", 6, 5], []),
    *(["DER: B"], [], ["Tag", "Leistung", "Wind", "Note"], ["2026-06-01", 7, 8, "ok"]),
]


@pytest.mark.parametrize("form", ["csv", "csv in small blocks", "xlsx"])
def test_each_header_begins_a_table(save, monkeypatch, form):
    content = "".join(",".join(map(str, row)) + "\n" for row in STACKED)
    if form == "csv in small blocks":
        monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    file = input_file(save("a", workbook(S=STACKED) if form == "xlsx" else content))
    rows = [
        (row, table.title[0], len(table.title), table.numbers(name)[index])
        for table in table_parts(file)
        for name in ["p" if "p" in table.headers else "Leistung"]
        for index, row in enumerate(table.rows)
    ]
    first = "Energy in MWh"
    assert rows == [(4, first, 2, 1), (7, first, 2, 3), (9, first, 2, 5), (14, "DER: B", 2, 7)]


def test_a_row_of_words_is_no_header(read):
    table = read("id,a,b\nx,1,2\ny,offline,offline\n\nw,n/a,ask Jo\nz,3,4\n")
    assert table.column("id").to_list() == ["x", "y", "w", "z"]


def test_rows_of_another_table_are_not_lost_in_silence(read):
    table = read("id,a,b\nx,1,2\ny,1,2\nz,1,2\n\nid,c,d\nv,3,4\nw,5,6\n")
    assert [row for row, _ in table.bad_rows] == [7, 8]


@pytest.mark.parametrize("columns", [None, ["id", "t", "p"]])
def test_every_array_is_a_table_with_the_fields_around_it(save, columns):
    def values(power):
        return [{"t": f"2026-06-01 0{hour}:00", "p": power} for hour in range(4)]

    inverters = [{"id": "A", "values": values(1)}, {"id": "B", "values": values(0)}]
    content = json.dumps({"inverters": inverters, "spare": {"id": "C", "values": values(2)}})
    tables = table_parts(input_file(save("a.json", content)), columns)
    assert [(each.part, each.cells["id", "p"].unique().sort("id").rows()) for each in tables] == [
        ("inverters/values", [("A", 1), ("B", 0)]),
        ("spare/values", [("C", 2)]),
    ]


def test_hidden_sheets_and_merged_cells_are_read(save):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Old")
        sheet.hide()
        sheet.write_row(0, 0, ["id", "p"])
        sheet.merge_range(1, 0, 2, 0, "A")
        sheet.write_column(1, 1, [1, 2])
        book.add_worksheet("Sheet3")
    _, table = table_parts(input_file(save("a.xlsx", saved.getvalue())))
    assert (table.part, table.cells.rows()) == ("Old", [("A", 1), ("A", 2)])


def test_a_stray_quote_loses_no_row_and_an_open_one_is_refused(read):
    assert read('id,note,a\nx,5" pipe,1\ny,ok,2\nz,3" hose,3\n').numbers("a").to_list() == [1, 2, 3]
    with pytest.raises(RefusedError, match="never closed"):
        read('id,note,a\nx,"open,1\ny,ok,2\n')


def test_blocks_never_split_a_quoted_cell(save, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    texts = [f'# line one\nline "two", {number}\nline three' for number in range(20)]
    file = input_file(save("logs.csv", pl.DataFrame({"text": texts}).write_csv()))
    assert len(list(table_parts(file))) > 5
    table = read_table(file)
    assert table.column("text").to_list() == texts
    assert table.rows.to_list() == list(range(2, 22))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_name_reads_the_same_in_every_block(read, monkeypatch, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    content = ("id,a\n" + "Nord,1\n" * 30 + "Süd,1\n" * 30).encode(encoding) + b"x,1\xb0\n"
    assert set(read(content + "Süd,1\n".encode(encoding)).column("id")) == {"Nord", "Süd", "x"}


def test_a_workbook_keeps_its_types(read):
    noon = datetime(2026, 6, 1, 12)
    book = workbook(A=[["time", "p"], [noon, 1.234]], B=[["time", "q"], [noon, 2]])
    assert read(book, ["time", "p"]).cells.row(0) == (noon, 1.234)
    assert read(book, ["time", "q"]).cells.row(0) == (noon, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "empty"),
        (bytes(range(256)), "binary"),
        (SAVED_FORMS["xlsx"][:900], "damaged"),
        (SAVED_FORMS["parquet"][:300], "damaged"),
        (SAVED_FORMS["gzip"][:-9], "gzip"),
        (SAVED_FORMS["json array"][:-9], "not valid JSON"),
        ("[" * 5000 + "]" * 5000, "nesting"),
        (workbook(Wide=[*[[]] * 5000, [None] * 9000 + [1]]), "cells in one sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_no_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(RefusedError, match=cause):
        read(content)


def test_real_exports_are_read(shared):
    exports = shared / "real-exports"
    sma = read_table(input_file(next((exports / "sma_webui").glob("*.csv"))))
    assert sma.numbers("Metering.TotWhOut")[0] == 41_919_016
    assert "[Wh]" in sma.headers["Metering.TotWhOut"]
    danfoss = read_table(input_file(exports / "danfoss_weblogger" / "details.txt"))
    assert danfoss.numbers("Temperatura [°C]")[0] == 39


@pytest.mark.parametrize(
    "odd",
    ["", "B,1\n", "B,1,2,3\nC,1\n", '"B,1",2\n', 'B "x",1,2\n', "id,b,a\n", "Total,1,2\n", "\n"],
)
def test_a_table_reads_the_same_whole_and_in_blocks(save, monkeypatch, odd):
    def parts():
        tables = list(table_parts(input_file(save("a.csv", content))))
        rows = [(t.rows[i], t.cells.row(i, named=True)) for t in tables for i in range(len(t.rows))]
        return rows, [each for t in tables for each in (*t.bad_rows, *t.remarks)]

    content = "id,a,b\n" + 'A,1,2\n"A",3,4\n' * 20 + odd + "D,5,6\n" * 40
    whole = parts()
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    assert parts() == whole
    # Only the top of the first block is then examined, if the rest of it is regular.
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 40)
    for size in (64, 10_000):
        monkeypatch.setattr(text, "BLOCK_BYTES", size)
        assert parts() == whole
