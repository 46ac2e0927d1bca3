import json

from dertrust.cli.main import main

LOG = "der_id: PV-7\nEG: 100 kWh\nGAAG: 20 kWh\nFOH: 3 h\n"


def test_figures_are_marked_and_formulas_filled_in(save, capsys):
    assert main(["explain", str(save("a.log", LOG))]) == 0
    shown = capsys.readouterr().out
    assert "GAAG: «20 = gaag» kWh" in shown
    assert "= 20 / 100 = 0.2" in shown
    assert "untrusted: " in shown


def test_one_row_of_a_table_is_shown_with_control_characters_escaped(save, capsys):
    rows = [{"text": LOG}, {"text": LOG.replace("20", "35") + "\x1b[2J"}]
    path = save("logs.jsonl", "\n".join(map(json.dumps, rows)))
    assert main(["explain", str(path), "--row", "2"]) == 0
    shown = capsys.readouterr().out
    assert "«35 = gaag»" in shown
    assert "«20 = gaag»" not in shown
    assert "\x1b" not in shown


def test_a_file_with_no_record_is_refused(save, capsys):
    assert main(["explain", str(save("note.txt", "see you tomorrow"))]) == 1
    assert "note.txt" in capsys.readouterr().err
