"""The statement as a workbook. Figures are numbers, and text is never a formula or a link."""

import io
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

import xlsxwriter

from dertrust.incidents.losses import CAUSES
from dertrust.incidents.statement import LOST, Statement
from dertrust.report.statement import wording
from dertrust.report.statement.wording import ANNOTATED, ENERGIES, SHARES

_KWH, _MONEY, _SHARE, _DAY = "#,##0.0", "#,##0.00", "0.0%", "yyyy-mm-dd"
_A4 = 9


class Column(NamedTuple):
    heading: str
    width: int = 14
    # None for text.
    number_format: str | None = None


def workbook(statement: Statement) -> bytes:
    written = io.BytesIO()
    with xlsxwriter.Workbook(written, {"in_memory": True}) as book:
        book.set_properties({"category": wording.MARK})
        _units(book, statement)
        _losses(book, statement)
        _events(book, statement)
        notes = [
            *((each.name, f"{each.meaning}.") for each in (ENERGIES | SHARES).values()),
            ("Cost", f"{wording.COST}."),
            *(("This month", remark) for remark in wording.remarks(statement)),
        ]
        _sheet(book, statement, "Notes", [Column("About", 24), Column("Note", 110)], notes)
    return written.getvalue()


def _units(book: Any, statement: Statement) -> None:
    columns = {
        "der_id": Column("Unit", 28),
        **{name: Column(f"{each.name} (kWh)", 14, _KWH) for name, each in ENERGIES.items()},
        **{name: Column(each.name, 14, _SHARE) for name, each in SHARES.items()},
        "cost": Column(wording.cost_name(statement), 14, _MONEY),
    }
    *ders, totals = statement.rows.select(*columns).rows()
    _sheet(book, statement, "Statement", [*columns.values()], ders, ("Total", *totals[1:]))


def _losses(book: Any, statement: Statement) -> None:
    totals = statement.rows.row(-1, named=True)
    cost = Column(wording.cost_name(statement), 14, _MONEY)
    rows = [
        (ENERGIES[name].name, totals[name], statement.costs.get(cause))
        for name, cause in zip(LOST, CAUSES, strict=True)
    ]
    lost = (
        "Expected less generated",
        totals["expected_kwh"] - totals["actual_kwh"],
        totals["cost"],
    )
    columns = [Column("Cause", 28), Column("Lost (kWh)", 14, _KWH), cost]
    _sheet(book, statement, "Losses", columns, rows, lost)


def _events(book: Any, statement: Statement) -> None:
    columns = {
        "der_ids": Column("Units", 28),
        "reason": Column("What happened", 60),
        "since": Column("Since", 12, _DAY),
        "until": Column("Sound again", 12, _DAY),
        "lost_kwh": Column("Lost this month (kWh)", 14, _KWH),
        "cost": Column(wording.cost_name(statement), 14, _MONEY),
        "id": Column("Reference", 18),
    }
    incidents = statement.incidents.select(*columns).rows()
    _sheet(book, statement, "Incidents", [*columns.values()], incidents)
    said = statement.annotations.select("der_ids", "start", "end", "cause", "note", "by", "made")
    rows = [
        (ders, wording.stretch(start, end), ANNOTATED[cause], note, by, made.date())
        for ders, start, end, cause, note, by, made in said.iter_rows()
    ]
    widths = {"Units": 28, "When": 36, "Counted as": 18, "Note": 60, "By": 18}
    headings = [*(Column(*each) for each in widths.items()), Column("Made on", 12, _DAY)]
    _sheet(book, statement, "Annotations", headings, rows)


def _sheet(
    book: Any,
    statement: Statement,
    name: str,
    columns: Sequence[Column],
    rows: Iterable[Sequence[Any]],
    totals: Sequence[Any] | None = None,
) -> None:
    sheet = book.add_worksheet(name)
    heading = f"{name}: {wording.title(statement)}"
    _write(sheet, 0, 0, heading, book.add_format({"bold": True, "font_size": 14}))
    rows = list(rows)
    for place, column in enumerate(columns):
        style: dict[str, Any] = {"valign": "top", "text_wrap": True}
        if column.number_format:
            style |= {"num_format": column.number_format, "align": "right"}
        sheet.set_column(place, place, column.width)
        _write(sheet, 1, place, column.heading, book.add_format(style | {"bold": 1, "bottom": 1}))
        plain = book.add_format(style)
        for number, row in enumerate(rows, 2):
            _write(sheet, number, place, row[place], plain)
        if totals:
            bold = book.add_format(style | {"bold": 1, "top": 1})
            _write(sheet, len(rows) + 2, place, totals[place], bold)
    sheet.freeze_panes(2, 1)
    sheet.repeat_rows(1)
    sheet.set_paper(_A4)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _write(sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
    value = ", ".join(value) if isinstance(value, list) else value
    if isinstance(value, str):
        # XlsxWriter takes text between these tags for markup of its own.
        is_markup = value.startswith("<r>") and value.endswith("</r>")
        sheet.write_string(row, column, value + " " * is_markup, style)
    elif isinstance(value, date):
        sheet.write_datetime(row, column, value, style)
    else:
        sheet.write(row, column, value, style)
