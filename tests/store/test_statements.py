from datetime import date

import pytest

from dertrust.cli.main import main
from dertrust.pipeline.incidents import stored_incidents
from dertrust.store import Store


def statuses(day, status):
    return f"DER,date,Status\nPV-1,2026-06-0{day},{status}\n"


@pytest.fixture
def night(save, monkeypatch, capsys):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")

    def run(day, text):
        save(f"drop/2026-06-0{day}.csv", text)
        main(["nightly", "drop", "--out", "store", "--night", f"2026-06-0{day + 1}"])
        return capsys.readouterr().out

    return run


def test_a_unit_that_is_reported_down_is_named_each_morning_until_it_is_back(night):
    night(1, statuses(1, "OK"))
    words = 'PV-1: Since 2 June 2026 it is reported as "FAULT".'
    assert f"New incidents (1)\n  {words}" in night(2, statuses(2, "FAULT"))
    assert f"Still open (1)\n  {words}" in night(3, statuses(3, "FAULT"))
    assert "Repaired (1)" in night(4, statuses(4, "OK"))


def test_figures_that_show_the_loss_later_are_the_same_incident(night, table):
    night(1, statuses(1, "FAULT"))
    said = night(2, table(1, ["2026-06-02"], first=1, GAAG=0, FUG=1000, FOH=14, SH=0))
    assert "0 new incidents, 1 still open, 0 repaired" in said


@pytest.mark.parametrize("order", [1, -1])
def test_a_note_and_a_report_do_not_correct_each_other(save, table, score_out, order):
    files = [("note.csv", statuses(1, "FAULT")), ("report.csv", table(1, first=1))]
    for name, text in files[::order]:
        rows = score_out(save(f"drop/{name}", text))
    assert rows.select("verdict", "stated_fault").rows() == [("untrusted", "FAULT")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_sound_status_takes_nothing_from_a_report(save, table, score_out, order):
    files = [("note.csv", statuses(1, "OK")), ("report.csv", table(1, first=1))]
    for name, text in files[::order]:
        rows = score_out(save(f"drop/{name}", text))
    assert rows.select("verdict", "dispute").rows() == [("trusted", None)]


def test_a_status_can_be_corrected(save, score_out):
    for status in ("FAULT", "OK"):
        text = f"DER,date,eg,gaag,Status\nPV-1,2026-06-01,10,9,{status}\n"
        rows = score_out(save("drop/a.csv", text))
    assert rows.select("verdict", "dispute").rows() == [("provisional", None)]


def test_it_outlasts_its_file_and_yields_to_an_outside_cause(save, score_out, stored):
    path = save("drop/a.csv", statuses(1, "FAULT"))
    score_out(path)
    path.unlink()
    assert main(["rescore", "store", "--from", "2026-06-01"]) == 0
    assert stored()["verdict"].to_list() == ["untrusted"]
    when = ["--from", "2026-06-01", "--to", "2026-06-01"]
    assert main(["annotate", "store", "PV-1", *when, "--as", "external", "--note", "grid"]) == 0
    assert stored()["verdict"].to_list() == ["unscored"]
    assert stored_incidents(Store("store"), None, date(2026, 6, 1)).incidents.is_empty()
