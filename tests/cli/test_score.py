import csv
import io
import json
import signal
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import dertrust
from dertrust.api import RefusedInputWarning
from dertrust.cli.main import COMMANDS, main
from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import UsageError

HEALTHY = dict(zip(QUANTITY_NAMES, (1000, 980, 0, 0, 0, 0, 12, 12, 0, 500, 0), strict=True))
DEAD = HEALTHY | {"gaag": 0, "fug": 1000, "foh": 12, "sh": 0}
CONTRACT = [
    *("der_id", "der_type", "period_start", "period_end", "source", "reader", "model"),
    *(*QUANTITY_NAMES, *METRIC_NAMES, "trust", "verdict", "reason"),
]
DERTRUST = [sys.executable, "-m", "dertrust"]


def log(der_id, figures=HEALTHY):
    return json.dumps({"der_id": der_id, **figures})


@pytest.fixture
def drop(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("drop/a.json", log("good"))
    return save("drop/b.json", log("dead", DEAD)).parent


@pytest.fixture
def score(capsys):
    return lambda *words: (main(["score", *map(str, words)]), *capsys.readouterr())


def test_the_table_puts_the_worst_first(score, drop):
    status, out, err = score(drop)
    _, first, second = (line.split() for line in out.splitlines())
    assert status == 0
    assert (first[0], first[2], second[0], second[2]) == ("dead", "untrusted", "good", "trusted")
    assert err == "2 records: 1 trusted, 1 untrusted\n"


def test_jsonl_csv_and_python_give_the_same_rows(score, drop):
    lines = [json.loads(line) for line in score(drop, "--format", "jsonl")[1].splitlines()]
    table = list(csv.DictReader(io.StringIO(score(drop, "--format", "csv")[1])))
    frame = dertrust.score(drop)
    for names in (lines[0], table[0], frame):
        assert list(names)[: len(CONTRACT)] == CONTRACT
    trust = [line["trust"] for line in lines]
    assert trust == [float(row["trust"]) for row in table] == frame["trust"].tolist()
    assert lines[0]["evidence"] == json.loads(table[0]["evidence"])
    assert lines[0]["period_start"] is None


def test_a_refusal_gives_status_1_and_keeps_standard_output_clean(score, drop, save):
    save("drop/empty.log", "")
    status, out, err = score(drop, "absent.log", "--format", "jsonl")
    assert status == 1
    assert [json.loads(line)["der_id"] for line in out.splitlines()] == ["good", "dead"]
    assert "empty.log: the file is empty" in err
    assert "absent.log: no such file" in err


@pytest.mark.parametrize(
    "words", [["absent"], ["drop", "--fleet", "absent"], ["drop", "--model", "absent"]]
)
def test_a_wrong_call_gives_status_2(score, drop, words):
    status, out, err = score(*words, "--format", "csv")
    assert (status, out) == (2, "")
    assert "absent" in err


def test_text_from_logs_stays_text(score, save):
    names = ["=cmd|'/c calc'!A1", "@SUM(1)", "a\x1b]0;x\x07\u202eb"]
    path = save("a.jsonl", "\n".join(log(name, HEALTHY | {"pug": -1}) for name in names))
    rows = list(csv.DictReader(io.StringIO(score(path, "--format", "csv")[1])))
    assert [row["der_id"][:2] for row in rows] == ["'=", "'@", "a\\"]
    assert float(rows[0]["pug"]) == -1
    _, out, err = score(path, save("e\x1b[2J\n.log", ""))
    assert all(line.isprintable() for line in (out + err).splitlines())
    assert len(err.splitlines()) == 2
    exact = score(path, "--format", "jsonl")[1].split("\n")[2]
    assert json.loads(exact)["der_id"] == names[2]


@pytest.mark.parametrize("ending", ["pipe", "interrupt"])
def test_an_early_end_shows_no_traceback(drop, save, ending):
    path = save("many.jsonl", "\n".join(log(f"u{number}") for number in range(500)))
    command = [*DERTRUST, "score", path, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if ending == "pipe":
            process.stdout.close()
        else:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() == {"pipe": 141, "interrupt": 130}[ending]


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"polars", "numpy", "pydantic"}),
        (["score", "drop"], {"pandas", "pyarrow", "pydantic", "fsspec", "torch", "mlflow"}),
    ],
)
def test_a_start_imports_only_what_it_needs(drop, words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "dertrust", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not unwanted & {line.rpartition("|")[2].strip() for line in imports.splitlines()}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_shows_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert capsys.readouterr().out.count(f"dertrust {command}") > 1


def test_python_takes_paths_lists_and_frames_and_warns_of_refusals(drop):
    assert len(dertrust.score(drop / "a.json", [str(drop / "b.json")])) == 2
    frame = pd.DataFrame({"der_id": ["x", 7, None], "text": [log("a"), log("b"), None]})
    with pytest.warns(RefusedInputWarning, match="row 2: no record"):
        rows = dertrust.score(frame)
    assert rows["der_id"].tolist() == ["x", "7"]
    assert [refusal["row"] for refusal in rows.attrs["refusals"]] == [2]
    with pytest.raises(UsageError, match="auto or slm"):
        dertrust.score(drop, reader="regex")


def test_out_stores_each_row_once_even_inside_the_input_folder(score, drop):
    for _ in range(2):
        status, out, _ = score(drop, "--out", drop / "store", "--format", "jsonl")
        assert (status, len(out.splitlines())) == (0, 2)
    stored = pl.read_parquet(drop / "store" / "scores")
    assert sorted(stored["der_id"]) == ["dead", "good"]
