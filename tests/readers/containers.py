"""Units' figures as tables, workbooks, archives and emails."""

import gzip
import io
import json
import zipfile
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default
from itertools import chain, takewhile

import polars as pl
import xlsxwriter

from dertrust.core.quantities import QUANTITY_NAMES

SOUND = dict(zip(QUANTITY_NAMES, (1431, 1398, 0, 0, 0, 0, 14.5, 9.5, 0, 288, 0), strict=True))
FAILING = SOUND | {"gaag": 100, "fug": 1331, "foh": 13, "sh": 1.5}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(200)
PDF = b"%PDF-1.4\n" + bytes(200)


def unit(name, figures=SOUND, **more):
    return {"der_id": name, "date": "2026-06-14", **more, **figures}


def nameless(figures=SOUND):
    return {"date": "2026-06-14", **figures}


def grid(*units):
    return [list(units[0]), *([each[key] for key in units[0]] for each in units)]


def csv(*grids):
    return "\n".join("".join(",".join(map(str, row)) + "\n" for row in rows) for rows in grids)


def log(fields):
    return "".join(f"{key}: {value}\n" for key, value in fields.items())


def document(**fields):
    return json.dumps(fields)


def workbook(sheets):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return saved.getvalue()


def open_document(rows):
    """An ods workbook in which a cell that is None is merged with the one above."""

    def cell(row, column):
        value, below = rows[row][column], (each[column] for each in rows[row + 1 :])
        height = 1 + len([*takewhile(lambda each: each is None, below)])
        start = (
            f'<table:table-cell office:value-type="string" table:number-rows-spanned="{height}">'
        )
        text = f"{start}<text:p>{value}</text:p></table:table-cell>"
        return "<table:covered-table-cell/>" if value is None else text

    row = "<table:table-row>{}</table:table-row>"
    gap = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    cells = ("".join(cell(n, c) for c in range(len(rows[0]))) for n in range(len(rows)))
    table = f'<table:table table:name="Data">{gap}{"".join(map(row.format, cells))}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:spreadsheet>{table}</office:spreadsheet>",
        }
    )


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return saved.getvalue()


def mail(attachments, body="Please see the attachment.", subject="Report"):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(body)
    for name, content in attachments.items():
        data = content.encode() if isinstance(content, str) else content
        if name.endswith(".eml"):
            message.add_attachment(message_from_bytes(data, policy=default), filename=name)
        else:
            message.add_attachment(data, "application", "octet-stream", filename=name)
    return bytes(message)


TABLE = csv(grid(unit("PV-1")))


def random_leaf(rng, units):
    """A file with these units in it, as its suffix and content."""
    groups = [units[:1], units[1:]] if len(units) > 1 else [units]
    shuffled = [{key: group[0][key] for key in rng.sample([*group[0]], 13)} for group in groups]
    grids = [grid(first, *group[1:]) for first, group in zip(shuffled, groups, strict=True)]
    parquet = io.BytesIO()
    pl.DataFrame(units, strict=False).write_parquet(parquet)
    notes = [rng.choice(['"', '"', '"see above', '5" pipe', '"a, b"', '"a\nb"', ""]) for _ in units]
    noted = [each | {"notes": note} for each, note in zip(units, notes, strict=True)]
    keyed = {each["der_id"]: {key: each[key] for key in nameless()} for each in units}
    arrays = (f'"units": {json.dumps(group)}' for group in groups)
    merged = [units[0], *(each | {"date": None} for each in units[1:])]
    forms = [
        lambda: (".csv", csv(grid(*noted, noted[0] | {"notes": '"'}))),
        lambda: (".csv", csv(grids[0]) + csv(*grids[1:]).replace(",", rng.choice(";\t"))),
        lambda: (".txt", f"Hello,\n\n{csv(grid(*units))}\nRegards\n"),
        lambda: (".json", json.dumps(keyed)),
        lambda: (".json", "{" + ", ".join(arrays) + "}"),
        lambda: (".ods", open_document(grid(*merged))),
        lambda: (".csv", csv(*grids)),
        lambda: (".csv", csv(*([[f"Group {'AB'[n]}"], *rows] for n, rows in enumerate(grids)))),
        lambda: (".csv.gz", gzip.compress(csv(grid(*units)).encode())),
        lambda: (".xlsx", workbook(dict(zip("AB", grids, strict=False)))),
        lambda: (".xlsx", workbook({"Data": [row for rows in grids for row in (*rows, [])]})),
        lambda: (".xlsx", workbook({each["der_id"]: list(each.items()) for each in units})),
        lambda: (".csv", csv(units[0].items(), *grids[1:])),
        lambda: (".xlsx", workbook({"Data": [*units[0].items(), [], *chain(*grids[1:])]})),
        lambda: (".csv", csv(zip(*grid(*units), strict=True))),
        lambda: (".xlsx", workbook({"Data": zip(*grid(*units), strict=True)})),
        lambda: (".json", json.dumps(dict(zip(("solar", "wind"), groups, strict=False)))),
        lambda: (".json", json.dumps([{"note": "x", "units": group} for group in groups])),
        lambda: (".json", json.dumps({"units": units[1:] or units, "spare": units[0]})),
        lambda: (".jsonl", "".join(json.dumps(each) + "\n" for each in units)),
        lambda: (".jsonl", "".join(json.dumps({"units": group}) + "\n" for group in groups)),
        lambda: (".parquet", parquet.getvalue()),
        lambda: (".log", "\n".join(map(log, units))),
    ]
    return rng.choice(forms)()


def random_file(rng, units, depth):
    if not depth:
        return random_leaf(rng, units)
    cut = rng.randrange(len(units))
    members = {"logo.png": PNG} if rng.random() < 0.3 else {}
    body = log(units[0]) if cut and rng.random() < 0.3 else None
    for number, group in enumerate(filter(None, (units[bool(body) : cut], units[cut:]))):
        suffix, content = random_file(rng, group, rng.randrange(depth))
        members[f"{'ab'[number]}{suffix}"] = content
    if body or rng.random() < 0.5:
        return ".eml", mail(members, body or "See the attachments.")
    return ".zip", zipped(members)
