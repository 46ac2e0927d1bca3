"""Run, correct, run: the real stages, registry and gate, in one project."""

import json
import shutil
from pathlib import Path

import mlflow
import polars as pl
import yaml

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.core.quantities import QUANTITIES
from dertrust.platform.registry.resolve import resolve_model
from dertrust.platform.stages.__main__ import main as run_stage
from dertrust.platform.stages.workspace import DECISION_FILE, read_split
from dertrust.readers.text.accuracy import field_accuracy
from dertrust.readers.text.reading import Reader
from dertrust.synthetic.fleet import fleet_units

ROOT = Path(__file__).parents[2]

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


def make_project(units):
    """The default training of the reader. The data for everything else is cut down."""
    shutil.copytree(ROOT / "mlflow", "mlflow")
    shutil.copy(ROOT / "dvc.yaml", ".")
    params = yaml.safe_load((ROOT / "params.yaml").read_bytes())
    params["quick"]["units"].update(units)
    params["trust"]["steps"] = 200
    Path("params.yaml").write_text(yaml.safe_dump(params))
    for stage in ("generate_units", "generate_documents", "train_trust"):
        assert run_stage(stage) == 0


def retrain():
    for stage in ("expand_corrections", "train_reader", "evaluate", "register"):
        assert run_stage(stage) == 0
    return json.loads(DECISION_FILE.read_bytes())


def accuracy(documents):
    reader = Reader(resolve_model().reader_folder)
    return field_accuracy(reader.read(documents.select("text")), documents)


def test_five_corrections_make_a_new_champion_that_reads_their_layout(save, rng, capsys, request):
    request.addfinalizer(lambda: mlflow.set_tracking_uri(None))
    make_project({"paper": {"train": 600, "test": 20}, "fleet": {"train": 800, "test": 100}})
    units = fleet_units(205, rng)
    logs = units.with_columns(text=pl.Series([vendor_log(u) for u in units.iter_rows(named=True)]))
    others, elsewhere = logs[5:], read_split("varied", "test")

    assert retrain()["reasons"] == ["it gains nothing on the champion beyond noise"]
    assert resolve_model().version == open_bundle().version
    assert accuracy(others)["right"] < 0.5
    before = accuracy(elsewhere)

    for number, log in enumerate(logs[:5].iter_rows(named=True)):
        figures = [f"{name}={log[name]}@{line}" for line, name in enumerate(LABELS, start=3)]
        assert main(["correct", str(save(f"drop/{number}.txt", log["text"])), *figures]) == 0
    main(["score", "drop", "--out", "workspace/store"])
    capsys.readouterr()
    assert main(["review"]) == 0
    assert "0.txt" in capsys.readouterr().out

    decision = retrain()
    assert decision["outcome"] == "promoted", decision["reasons"]
    assert decision["reasons"][0].startswith("corrections: fields_right")
    assert len(resolve_model().provenance["corrections"]) == 5
    assert accuracy(others)["right"] >= 0.99
    after = accuracy(elsewhere)
    assert after["right"] >= before["right"] - 0.005
    assert after["wrong"] <= before["wrong"] + 0.001
