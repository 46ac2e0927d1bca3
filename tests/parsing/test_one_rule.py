"""A figure means the same in a text, a table, a telemetry export and an event log."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from random import Random

import polars as pl
import pytest

from dertrust.errors import RefusedError
from dertrust.files.table import Table
from dertrust.fleet.layout import Duration
from dertrust.parsing import numbers, units
from dertrust.parsing.dates import AmbiguousDatesError
from dertrust.parsing.periods import find_stamps, parse_period
from dertrust.parsing.timestamps import parse_times
from dertrust.readers.tables.periods import row_periods
from dertrust.readers.tables.records import quantity_columns, table_records
from dertrust.readers.telemetry.load.durations import seconds_of

FLEET = """
labels: {Soll: eg, Ist: gaag, Betrieb: sh}
sources:
- {files: "tele*", der_type: solar, der_id: A, time: {column: t}, energy: {column: Ist}}
"""


def table_of(**columns):
    cells = pl.DataFrame(columns)
    return Table(cells, pl.int_range(cells.height, eager=True), {n: (n,) for n in columns})


def test_one_number_and_a_column_of_them_are_read_alike():
    random, figures = Random(5), ["8.6k", "twenty-one", "3½", "1,23,456"]
    for _ in range(600):
        group, mark = random.choice([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")])
        size = random.uniform(-1, 1) * 10 ** random.randint(0, 8)
        figures.append(f"{size:_.{random.randint(0, 4)}f}".replace(".", mark).replace("_", group))
    cells = numbers.without_spacing(pl.Series(figures))
    for mark in ".,":
        alone = [numbers.parse_number(figure, mark) for figure in figures]
        assert numbers.parse_numbers(cells, mark).to_list() == alone
    for index, figure in enumerate(figures[4:200], start=4):
        assert numbers.marks_in_figures([figure]) == numbers.marks_in_cells(cells[[index]])


@pytest.mark.parametrize(
    ("title", "figure", "other", "kwh"),
    [
        ("", "1.234", "900", None),
        ("", "1.234", "5,5", 1234),
        ("", "1.234", "5.5", 1.234),
        ("", "1,234", "1,000,000", 1234),
        ("Language;en-US\n", "1,680", "5", 1680),
        ("Language;de-CH\n", "1.680", "5", 1.68),
        ("Sprache;Deutsch\n", "1.680", "5", 1680),
        ("Locale;xx\n", "1.680", "900", None),
    ],
)
def test_a_figure_has_one_value_or_none_wherever_it_stands(
    save, score_paths, title, figure, other, kwh
):
    hours = (f"2026-06-14 {h:02}:00;{figure if h == 12 else 0};{other}\n" for h in range(24))
    files = {
        "log.txt": f"der_id: A\n{title}Soll: {other} kWh\nIst: {figure} kWh\nBetrieb: 9 h\n",
        "table.csv": f"{title}\nder_id;Soll;Ist\nA;{other};{figure}\n",
        "tele.csv": f"{title}\nt;Ist [kWh];other\n{''.join(hours)}",
    }
    for name, content in files.items():
        rows, refusals = score_paths(save(name, content), fleet=save("fleet.yaml", FLEET))
        assert (None if refusals else rows["gaag"][0]) == pytest.approx(kwh), name
        if kwh is None:
            assert "ambiguous" in (refusals[0].cause if refusals else rows["abstained"][0])


@pytest.mark.parametrize(
    ("unit", "cell", "hours"),
    [
        ("h", "45:30", 45.5),
        ("min", "45:30", 45.5 / 60),
        ("s", "45:30", None),
        ("min", "01:30:00", 1.5),
        ("h", "45:30 min", 45.5 / 60),
        ("min", "3 h 15 min", 3.25),
        ("h", "90 min", 1.5),
    ],
)
def test_a_duration_has_one_value_or_none_wherever_it_stands(save, score_paths, unit, cell, hours):
    files = {
        "log.txt": f"der_id: A\nEG: 90 kWh\nGAAG: 80 kWh\nFOH [{unit}]: {cell}\nSH: 9 h\n",
        "table.csv": f"der_id,eg,FOH [{unit}]\nA,90,{cell}\n",
    }
    for name, content in files.items():
        rows, _ = score_paths(save(name, content))
        assert rows["foh"][0] == pytest.approx(hours), name
        assert ("foh" in json.loads(rows["abstained"][0] or "{}")) == (hours is None)
    log, column = table_of(**{f"Down [{unit}]": [cell]}), Duration(column=f"Down [{unit}]")
    if hours is None:
        with pytest.raises(RefusedError, match="or minutes:seconds"):
            seconds_of(log, column)
    else:
        assert seconds_of(log, column)[0] == round(hours * 3600)


@pytest.mark.parametrize(
    "header", ["EG (MWh)", "EG [in MWh]", "eg_mwh", "egMWh", "EG-MWh", "EG in megawatt hours"]
)
def test_a_header_names_its_unit_alike_for_records_and_telemetry(header):
    assert units.split_label(header)[1] == units.unit_in_header(header, units.ENERGY) == "MWh"


@pytest.mark.parametrize(
    ("header", "unit"), [("ACkW", "kW"), ("Phase W (A)", None), ("Yield [W/kW]", None)]
)
def test_part_of_a_unit_is_no_unit(header, unit):
    assert units.unit_in_header(header, units.POWER) == unit


@pytest.mark.parametrize(
    "form", ["%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S", "%B %d, %Y %H:%M"]
)
def test_a_timestamp_and_the_start_of_a_period_are_read_alike(form):
    random = Random(2)
    moments = [datetime(2025, 1, 1) + timedelta(minutes=random.randrange(10**6)) for _ in range(50)]
    cells = pl.Series([f"{moment:{form}}" for moment in moments])
    ends = pl.Series([f"{datetime(2027, 1, 31):{form}}"] * len(cells))
    assert pl.from_epoch(parse_times(cells, None)[0]["wall"]).to_list() == moments
    assert row_periods({"start": cells, "end": ends}, False)["period_start"].to_list() == moments


@pytest.mark.parametrize("unset", ["1970-01-01 00:00", "01/01/70 00:00", "31/02/2026 00:00"])
def test_an_unset_or_impossible_clock_is_no_time(unset):
    walls = parse_times(pl.Series(["14/06/2026 10:00", unset]), None)[0]["wall"]
    assert walls.is_null().to_list() == [False, True]
    assert parse_period(find_stamps(unset)) is None


def test_ambiguous_dates_carry_their_example_and_the_callers_remedy():
    with pytest.raises(AmbiguousDatesError, match=r'time.format to "%d/%m/%Y %H:%M"') as raised:
        parse_times(pl.Series(["01/02/2026 10:00"]), None)
    assert raised.value.example == "01/02/2026 10:00"
    with pytest.raises(AmbiguousDatesError, match=r"'01/02/2026' .* YYYY-MM-DD"):
        row_periods({"date": pl.Series(["01/02/2026"])}, False)


def odd_cells(random):
    if random.random() < 0.2:
        return [random.choice([None, 1e300, True, timedelta(1), b"\xff", datetime(9999, 1, 1)])] * 3
    pieces = [*"0129", "13", "24", "2026", "99999", *".,:-/ +T", "May", "W", "h", "pm", "e", "٣"]
    pieces += ["2026-06-14", "01/02/2026", "13/01/2026", "01/13/2026", " 10:00", " to ", "PT", "½"]
    return ["".join(random.choices(pieces, k=random.randint(0, 5))) for _ in range(3)]


def test_odd_cells_are_read_or_refused_and_raise_nothing_else():
    random = Random(1)
    readers = (
        lambda table: parse_times(table.cells["foh"], None),
        lambda table: seconds_of(table, Duration(column="foh", unit="h")),
        lambda table: table_records(table, quantity_columns(table, {})),
    )
    for _ in range(40):
        role = random.choice(["start", "period", "date", "month"])
        table = table_of(**{name: odd_cells(random) for name in ("foh", "cexmsg", role, "end")})
        for read in readers:
            with suppress(RefusedError):
                read(table)


def test_full_width_figures_are_read_and_a_footnote_mark_is_no_digit(save, score_paths):
    def wide(text):
        return "".join(chr(ord(character) + 0xFEE0) for character in text)

    cells = [wide("12.5"), "1" + wide("2.5"), wide("-3"), wide("1,234.5"), "12¹"]
    assert table_of(p=cells).numbers("p").to_list() == [12.5, 12.5, -3, 1234.5, None]
    hours = "".join(f"2026-06-14 {h:02}:00,{wide('7.5') if h == 12 else 0}\n" for h in range(24))
    rows, _ = score_paths(save("tele.csv", f"t,Ist [kWh]\n{hours}"), fleet=save("f.yaml", FLEET))
    assert rows["gaag"].to_list() == [7.5]
