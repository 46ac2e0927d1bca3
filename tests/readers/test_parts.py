"""Every part of a file is read, refused by name, or passed over for a stated reason."""

import io
import json
import logging
import random

import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.files import limits
from dertrust.files.finding import find_files
from dertrust.pipeline.scorer import Scorer
from dertrust.readers import routing
from dertrust.readers.tables.holds import PIECE_ROWS

from .containers import (
    FAILING,
    PDF,
    PNG,
    SOUND,
    TABLE,
    csv,
    document,
    grid,
    log,
    mail,
    nameless,
    random_file,
    unit,
    workbook,
    zipped,
)


def test_a_failing_unit_is_found_wherever_it_is_put(save, tmp_path, score_paths):
    rng, expected = random.Random(7), []
    for number in range(200):
        count = rng.randint(1, 5)
        failing = rng.randrange(count)
        units = [unit(f"PV-{n}", FAILING if n == failing else SOUND) for n in range(count)]
        suffix, content = random_file(rng, units, rng.randrange(4))
        source = str(save(f"report{number}{suffix}", content))
        expected += [
            (source, f"PV-{n}", "untrusted" if n == failing else "trusted") for n in range(count)
        ]
    rows, refusals = score_paths(tmp_path)
    assert not refusals
    assert set(rows.select("source", "der_id", "verdict").rows()) == set(expected)


def test_a_damaged_file_is_refused_and_never_a_crash(save, tmp_path, score_paths):
    rng, sources = random.Random(11), set()
    for number in range(150):
        suffix, content = random_file(rng, [unit("PV-1"), unit("PV-2")], rng.randrange(2))
        data = bytearray(content.encode() if isinstance(content, str) else content)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 1, 40])] = rng.choice([b'"', b"\n", rng.randbytes(1)])
        sources.add(str(save(f"{number}{suffix}", bytes(data))))
    rows, refusals = score_paths(tmp_path)
    assert {*rows["source"], *(refusal.source for refusal in refusals)} == sources


def test_a_programming_error_is_not_blamed_on_the_file(scored, monkeypatch):
    monkeypatch.setattr(routing, "what_it_holds", None)
    with pytest.raises(TypeError):
        scored("a.csv", TABLE)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("units.pdf", PDF, "PDF"),
        ("units.docx", zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        ("units.doc", b"\xd0\xcf\x11\xe0" + bytes(600), "Office"),
        ("PV-9.png", PNG, "picture"),
        ("screenshot.png", PNG, "picture"),
        ("cut.zip", zipped({"a.csv": TABLE})[:-30], "damaged"),
        ("note.txt", "The figures for PV-9 will follow.", "PV-9"),
        ("other.csv", "Anlage,Soll,Ist\nNord,100,0\nOst,100,90\n", "no record"),
        ("dates.csv", "der_id,date,eg,gaag\nA,01/02/2026,9,8\n", "day-first"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
@pytest.mark.parametrize("wrap", [zipped, mail])
def test_an_unreadable_part_is_refused_by_name(scored, wrap, name, content, cause):
    rows, (refusal,) = scored("report.eml", wrap({name: content, "june.csv": TABLE}))
    assert rows.select("der_id", "part").rows() == [("PV-1", "june.csv")]
    assert refusal.part == name
    assert cause in refusal.cause


def test_what_holds_no_unit_is_passed_over_and_stated(scored, caplog):
    notes = [["Notes"], ["Version", 2], ["Exported", "2026-06-15 08:00"], ["PV-1 was cleaned."]]
    book = workbook({"Data": [*grid(unit("PV-1")), ["Total", None, 1431]], "Notes": notes})
    attachments = {"logo.png": PNG, "smime.p7s": bytes(99), "june.xlsx": book}
    with caplog.at_level(logging.INFO, "dertrust"):
        rows, refusals = scored("a.eml", mail(attachments, "Figures for PV-1. Call 0555 123456."))
    assert (rows.height, refusals) == (1, [])
    assert [message.partition("a.eml, ")[2] for message in caplog.messages] == [
        "body: it holds no record",
        "logo.png: a logo or other decoration",
        "smime.p7s: a hidden file, or a system's own",
        "june.xlsx/Data: the total or remark in row 3",
        "june.xlsx/Notes: it holds no record",
    ]


def test_a_picture_with_nothing_beside_it_is_the_report(scored):
    _, (refusal,) = scored("a.eml", mail({"image001.png": PNG}))
    assert refusal.part == "image001.png"


def test_an_empty_sheet_named_for_a_unit_is_refused(scored):
    _, (refusal,) = scored("a.xlsx", workbook({"PV-1": grid(nameless()), "PV-2": []}))
    assert refusal.part == "PV-2"


def test_archives_stay_within_their_limits(scored, monkeypatch):
    locked = bytearray(zipped({"a.csv": TABLE, "b.csv": TABLE}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    rows, (refusal,) = scored("a.zip", bytes(locked))
    assert (rows["part"].to_list(), refusal.part, refusal.cause[:9]) == (
        ["b.csv"],
        "a.csv",
        "encrypted",
    )
    nested = zipped({"a.csv": TABLE})
    for _ in range(limits.MAX_DEPTH):
        nested = zipped({"a.zip": nested})
    assert "within each other" in scored("a.zip", nested)[1][0].cause
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE_BYTES", limits.MEGABYTE)
    rows, (refusal,) = scored("a.zip", zipped({"a.log": "0" * 2**21, "b.csv": TABLE}))
    assert (rows.height, refusal.part) == (1, "a.log")
    monkeypatch.setattr(limits, "MAX_MEMBERS", 1)
    assert "members" in scored("a.zip", zipped({"a.csv": TABLE, "b.csv": TABLE}))[1][0].cause


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b" \r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: b"From a@example.com Sun Jun 14 08:00:00 2026\n" + data,
    ],
    ids=["trailing spaces", "utf-16", "mailbox"],
)
def test_an_email_that_was_saved_again_keeps_its_attachments(scored, resave):
    rows, refusals = scored("a.eml", resave(mail({"a.csv": TABLE}, log(unit("PV-2")))))
    assert (rows["der_id"].to_list(), refusals) == (["PV-2", "PV-1"], [])


def test_attachments_that_cannot_be_opened_are_refused(scored):
    rows, (refusal,) = scored("a.txt", b"FYI\n\n" + mail({"a.csv": TABLE}, log(unit("PV-2"))))
    assert (rows.height, refusal.cause[:15]) == (1, "its attachments")


def test_an_email_that_is_cut_off_says_so(scored):
    whole = mail({"a.csv": TABLE, "b.csv": TABLE})
    rows, refusals = scored("a.eml", whole[: whole.rindex(b"Content-Type") - 40])
    assert rows.height == 1
    assert any("cut off" in refusal.cause for refusal in refusals)


@pytest.mark.parametrize("attached", [log(FAILING), csv(grid(FAILING))], ids=["log", "table"])
@pytest.mark.parametrize("others", [{}, {"PV-8.csv": csv(grid(SOUND))}], ids=["alone", "with more"])
def test_an_attachment_takes_its_der_and_day_from_the_email(scored, attached, others):
    content = mail({"production.txt": attached, **others}, subject="PV-7 report for 14 June 2026")
    rows, refusals = scored("a.eml", content)
    assert not refusals
    assert rows["der_id"].to_list() == ["PV-7", *(["PV-8"] if others else [])]
    assert (rows["verdict"][0], set(rows["period_start"])) == ("untrusted", {"2026-06-14T00:00:00"})


def test_figures_split_over_body_and_attachments_make_one_record(scored):
    lines = log(unit("PV-7")).splitlines(keepends=True)
    attachments = {"a.log": "".join(lines[4:8]), "b.log": "".join(lines[8:])}
    rows, refusals = scored("a.eml", mail(attachments, "".join(lines[:4])))
    assert not refusals
    assert rows.select("der_id", *SOUND).to_dicts() == [{"der_id": "PV-7", **SOUND}]


def test_a_sound_body_does_not_absorb_a_failing_attachment(scored):
    rows, _ = scored("a.eml", mail({"a.log": log(FAILING)}, log(unit("PV-7"))))
    assert rows.select("part", "verdict").rows() == [("body", "trusted"), ("a.log", "untrusted")]


def written_names(path):
    """Each record's site and DER as the readers give them."""
    batches = Scorer(open_bundle())._batcher.of_files(find_files([path])[0])
    return [row for batch in batches for row in batch.rows.select("site", "der_id").rows()]


INV1, UNNAMED = grid(unit("INV1")), grid(nameless())


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("a.csv", csv(grid(unit("INV1", Plant="North"))), [("North", "INV1")]),
        ("a.csv", csv(grid({"site": "North", **SOUND})), [(None, "North")]),
        ("a.csv", csv(grid({"id": 1, "site": "North", **SOUND})), [(None, "North")]),
        ("a.csv", csv(grid({"park": "North", "name": "T1", **SOUND})), [("North", "T1")]),
        ("a.json", json.dumps({"site": "N", "id": "x", "rows": [unit("T1")]}), [("N", "T1")]),
        ("a.json", json.dumps({"sites": [{"name": "N", "units": [unit("T1")]}]}), [("N", "T1")]),
        ("a.json", json.dumps({"T1": [SOUND], "T2": [SOUND]}), [(None, "T1"), (None, "T2")]),
        (
            "a.csv",
            csv([["PV-1"], *UNNAMED], [["PV-2"], *UNNAMED]),
            [(None, "PV-1"), (None, "PV-2")],
        ),
        ("a.csv", csv([["Site: N"], *INV1], [["Site: S"], *INV1]), [("N", "INV1"), ("S", "INV1")]),
        ("a.xlsx", {"PV-1 June": UNNAMED, "PV-2": UNNAMED}, [(None, "PV-1"), (None, "PV-2")]),
        ("a.xlsx", {"Hill": UNNAMED, "Dale": UNNAMED}, [(None, "Hill"), (None, "Dale")]),
        ("a.xlsx", {"North": INV1, "South": INV1}, [("North", "INV1"), ("South", "INV1")]),
        ("a.xlsx", {"North": INV1, "South": grid(unit("B"))}, [(None, "INV1"), (None, "B")]),
        ("a.xlsx", {"May": INV1, "June 2026": INV1, "Sheet1": INV1}, [(None, "INV1")] * 3),
        ("PV-7.xlsx", {"May": UNNAMED, "Data": UNNAMED}, [(None, "PV-7")] * 2),
        ("PV-7.xlsx", {"Production": UNNAMED}, [(None, "PV-7")]),
        ("PV-7.zip", zipped({"june.csv": csv(UNNAMED)}), [(None, "PV-7")]),
        (
            "a.zip",
            zipped({"x/north/INV1.csv": csv(UNNAMED), "x/south/INV1.log": log(nameless())}),
            [("north", "INV1"), ("south", "INV1")],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_part_may_be_named_for_its_unit_or_its_site(save, name, content, names):
    content = workbook(content) if isinstance(content, dict) else content
    assert written_names(save(name, content)) == names


def test_a_blank_name_under_a_filled_one_is_refused(scored):
    rows, (refusal,) = scored("PV-1.csv", csv(grid(unit("PV-1"), unit("", FAILING))))
    assert (rows.height, refusal.row) == (1, 3)


def test_tables_side_by_side_are_refused(scored):
    rows = [a + b for a, b in zip(grid(unit("A")), grid(unit("B", FAILING)), strict=True)]
    assert "two columns" in scored("a.csv", csv(rows))[1][0].cause


FLEET = """sources:
- {files: tele*, der_type: solar, der_id: {column: unit}, time: {column: time, zone: UTC},
   power: {column: p, unit: kW}, irradiance: {column: poa, unit: W/m2}, rated_kw: 50}
"""


def readings(name, kw):
    sun = [max(0, 900 - 25 * (hour - 12) ** 2) for hour in range(24)]
    return [
        {"unit": name, "time": f"2026-06-14 {hour:02}:00", "p": kw * poa / 1000, "poa": poa}
        for hour, poa in enumerate(sun)
    ]


def random_export(rng, days):
    """The readings of several inverters, as a file's suffix and content."""
    rows, parquet = [row for day in days for row in day], io.BytesIO()
    pl.DataFrame(rows).write_parquet(parquet)
    grids = [grid({key: day[0][key] for key in rng.sample([*day[0]], 4)}, *day[1:]) for day in days]
    nested = [
        {"unit": day[0]["unit"], "values": [{k: r[k] for k in ("time", "p", "poa")} for r in day]}
        for day in days
    ]
    forms = [
        lambda: (".csv", csv(*grids)),
        lambda: (".xlsx", workbook(dict(zip("ABC", grids, strict=False)))),
        lambda: (".xlsx", workbook({"Data": [row for rows in grids for row in rows]})),
        lambda: (".json", json.dumps(dict(zip("abc", days, strict=False)))),
        lambda: (".json", json.dumps({"inverters": nested})),
        lambda: (".jsonl", "\n".join(map(json.dumps, rng.choice([nested, rows])))),
        lambda: (".parquet", parquet.getvalue()),
    ]
    return rng.choice(forms)()


def test_a_dead_inverter_is_found_wherever_its_readings_are_put(save, tmp_path, score_paths):
    rng, expected = random.Random(5), set()
    for number in range(30):
        dead = rng.randrange(3)
        names = [f"INV{number}-{n}" for n in range(3)]
        days = [readings(name, 0 if n == dead else 50) for n, name in enumerate(names)]
        expected |= {(name, n == dead) for n, name in enumerate(names)}
        suffix, content = random_export(rng, days)
        name = f"tele{number}{suffix}"
        for _ in range(rng.randrange(3)):
            suffix, wrap = rng.choice([(".zip", zipped), (".eml", mail)])
            # The source may claim the archive as well as its member.
            name, content = f"{rng.choice(['tele', 'x'])}{number}{suffix}", wrap({name: content})
        save(f"drop/{name}", content)
    rows, refusals = score_paths(tmp_path / "drop", fleet=save("fleet.yaml", FLEET))
    assert not refusals
    assert set(rows.select("der_id", pl.col("verdict") == "untrusted").rows()) == expected


def test_an_unreadable_member_of_a_claimed_archive_is_refused_by_name(save, score_paths):
    path = save("tele.zip", zipped({"a.csv": csv(grid(*readings("INV1", 50))), "INV2.pdf": PDF}))
    rows, (refusal,) = score_paths(path, fleet=save("fleet.yaml", FLEET))
    assert (rows.height, refusal.part) == (1, "INV2.pdf")
    assert "PDF" in refusal.cause


def test_members_that_a_source_claims_are_read_as_telemetry(save, score_paths):
    inner = zipped({"day/tele.csv": csv(grid(*readings("INV1", 0)))})
    path = save("a.eml", mail({"a.zip": inner}))
    rows, refusals = score_paths(path, fleet=save("fleet.yaml", FLEET))
    assert not refusals
    assert rows.select("der_id", "verdict", "source").rows() == [
        ("INV1", "untrusted", f"{path}/a.zip/day/tele.csv")
    ]


def test_a_document_in_a_part_can_be_explained_and_reviewed(save, score_paths, capsys):
    path = save(
        "a.zip", zipped({"a.log": log(unit("PV-1")), "b.log": log(unit("PV-2")), "c": "Hi"})
    )
    assert main(["explain", str(path), "--part", "b.log"]) == 0
    shown = capsys.readouterr().out
    assert "der_id: PV-2" in shown
    assert "PV-1" not in shown
    score_paths(path, out="store")
    assert main(["review", "store"]) == 0
    assert "a.zip --part 'c'" in capsys.readouterr().out


TWO = [unit("PV-1"), unit("PV-2")]
MENTIONS = {
    "footnote.csv": lambda name: csv(grid(*TWO)) + f"{name} was dead all month\n",
    "comment.csv": lambda name: csv(grid(*TWO)) + f"# {name} dead\n",
    "title.csv": lambda name: f"# {name} was dead\n" + csv(grid(*TWO)),
    "total.xlsx": lambda name: workbook({"Data": [*grid(*TWO), ["Total", f"without {name}"]]}),
    "list.json": lambda name: document(units=TWO, offline=[name]),
    "nested.json": lambda name: document(sites=[{"units": TWO, "offline": [name]}]),
    "field.json": lambda name: document(units=TWO, note=f"{name} is dead"),
    "report.json": lambda name: document(**unit("PV-2"), offline=[name]),
    "comment.jsonl": lambda name: "\n".join([*map(json.dumps, TWO), f"// {name} is dead"]),
}


@pytest.mark.parametrize("file", MENTIONS)
def test_a_unit_that_is_only_mentioned_is_refused(scored, file):
    rows, refusals = scored(file, MENTIONS[file]("PV-9"))
    assert rows["der_id"][-1] == "PV-2"
    assert [each.cause for each in refusals] == ["no record found for PV-9, which it names"]
    assert scored(file, MENTIONS[file]("PV-02"))[1] == []


def test_a_footnote_may_name_a_unit_as_only_this_fleet_does(scored):
    table = csv(grid(unit("Süd-1"), unit("Süd-2"))) + "Süd-9 was dead, see ISO-50001\n"
    _, (refusal,) = scored("a.csv", table.replace(", see", ": see"))
    assert (refusal.row, refusal.cause) == (4, "no record found for Süd-9, which it names")


def test_a_title_may_name_the_plant_and_a_report_its_inverters(scored):
    assert scored("a.csv", "PV-100 in June\n" + csv(grid(unit("INV1"), unit("INV2"))))[1] == []
    assert scored("a.json", document(**unit("PV-1"), inverters=["INV1", "INV2"]))[1] == []


@pytest.mark.parametrize("reader", ["auto", "slm"])
@pytest.mark.parametrize("name", ["Süd-1", 'Mill "B" 2', "Северная станция 12", None])
def test_a_name_in_json_is_read_as_json(scored, name, reader):
    rows, _ = scored("log.json", document(**unit(name)), reader=reader)
    assert rows["der_id"].to_list() == [name]


def test_a_null_name_takes_no_other_units(scored):
    rows, _ = scored("log.json", document(a=unit("Süd-1"), b=unit(None, FAILING)))
    assert rows["der_id", "gaag"].rows() == [("Süd-1", 1398), (None, 100)]
    rows, _ = scored("log.json", document(asset=None, turbine="Mill Lane", **nameless()))
    assert rows["der_id"].to_list() == ["Mill Lane"]


def test_names_that_look_the_same_are_one_der(save, score_paths):
    names = ["Mill Lane-2", "Mill\u00a0Lane-2", "Mill\u202fLane\u20112", "Mill Lane-2\u200b", "M 2"]
    files = save("a.csv", csv(grid(*map(unit, names)))), save("b.log", log(unit(names[1])))
    fleet = save("fleet.yaml", 'ders: {Mill Lane-2: {aliases: ["M\u00a02"]}}')
    assert score_paths(*files, fleet=fleet)[0]["der_id"].to_list() == ["Mill Lane-2"] * 6


def test_end_dates_are_read_alike_all_through_a_long_table(scored):
    weeks = ("2026-06-01,2026-06-08", "2026-06-08,2026-06-15")
    lines = "".join(f"PV-{n},{week},5,5\n" for week in weeks for n in range(PIECE_ROWS + 1))
    rows, _ = scored("a.csv", f"der_id,period_start,period_end,eg,gaag\n{lines}")
    assert rows["period_end"].unique().sort().to_list() == [
        f"2026-06-{d:02}T00:00:00" for d in (8, 15)
    ]
