"""From a layout that the champion cannot read, through five corrections, to reading it."""

import polars as pl

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.core.quantities import QUANTITIES
from dertrust.learning.corrections import correction_documents
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.platform.project.layout import Project
from dertrust.readers.text.accuracy import field_accuracy
from dertrust.readers.text.reading import Reader
from dertrust.synthetic.documents import varied_documents
from dertrust.synthetic.fleet import fleet_units

# A Finnish logger that writes hours in minutes, and says so nowhere.
LABELS = {
    "eg": "odotettu", "gaag": "tuotto", "pug": "suunniteltu", "mug": "huolto", "fug": "vikahavio",
    "foh": "vika-aika", "sh": "kaynti", "ruh": "tyyni", "eprrh": "rajoitus", "cexmsg": "viestit",
    "cuxmsg": "oudot",
}  # fmt: skip


def vendor_log(unit):
    lines = [f"#LAITE {unit['der_id']} {unit['start']}", f"nimellisteho>{unit['rated_kw']}"]
    for name, label in LABELS.items():
        factor = 60 if QUANTITIES[name].dimension == "time" else 1
        lines.append(f"{label}>{round(unit[name] * factor, 2)}")
    return "\n".join([*lines, f"enintaan>{unit['mg']}"])


def test_five_corrections_teach_a_vendors_layout(tmp_path, save, rng, capsys):
    for marker in ("dvc.yaml", "mlflow/model.py"):
        save(marker, "")
    units = fleet_units(205, rng)
    logs = units.with_columns(text=pl.Series([vendor_log(u) for u in units.iter_rows(named=True)]))
    others, elsewhere = logs[5:], varied_documents(500, rng, "test")

    def accuracy(folder, documents):
        return field_accuracy(Reader(folder).read(documents.select("text")), documents)

    champion = open_bundle().reader_folder
    assert accuracy(champion, others)["right"] < 0.5
    for number, log in enumerate(logs[:5].iter_rows(named=True)):
        figures = [f"{name}={log[name]}@{line}" for line, name in enumerate(LABELS, start=3)]
        assert main(["correct", str(save(f"drop/{number}.txt", log["text"])), *figures]) == 0
    main(["score", "drop", "--out", "workspace/store"])
    capsys.readouterr()
    assert main(["review"]) == 0
    assert "0.txt" in capsys.readouterr().out

    taught = correction_documents(Project.current().corrections, 400, rng)
    train = pl.concat([varied_documents(2000, rng), taught])
    calibration = varied_documents(1000, rng, "calibration")
    train_reader(train, calibration, ReaderSettings(), tmp_path / "reader", start_from=champion)

    assert accuracy(tmp_path / "reader", others)["right"] >= 0.99
    before, after = (accuracy(folder, elsewhere) for folder in (champion, tmp_path / "reader"))
    assert after["right"] >= before["right"] - 0.005
    assert after["wrong"] <= before["wrong"] + 0.003
