"""The quick sections of the benchmark, at a tiny size. No test asserts on a time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HEALTHY = {"eg": 100, "gaag": 99, "pug": 0, "mug": 0, "fug": 0, "foh": 0, "sh": 12, "ruh": 12}
HEALTHY |= {"eprrh": 0, "cexmsg": 96, "cuxmsg": 0}


def bench(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_sections_print_their_tables_and_judge_labelled_documents(save):
    # Of 22 fields, one is stated otherwise than its truth and one is not stated.
    no_messages = {name: value for name, value in HEALTHY.items() if name != "cuxmsg"}
    documents = [
        {"kind": "lie", "text": json.dumps(HEALTHY), "truth": HEALTHY | {"gaag": 5}},
        {"kind": "gap", "text": json.dumps(no_messages), "truth": HEALTHY},
    ]
    labelled = save("labelled.jsonl", "\n".join(map(json.dumps, documents)))
    done = bench("accuracy", "telemetry", "--scale", 0.005, "--seed", 1, "--documents", labelled)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| All | 22 | 90.91% | 4.55% | 4.55% |" in done.stdout
    assert "| lie | 11 | 90.91% | 9.09% | 0.00% |" in done.stdout
    assert "whose true figures are untrusted: 1 of 1." in done.stdout
    assert "| dead | wind, scada | 10 |" in done.stdout
    assert "| `dertrust score` | 40,320 |" in done.stdout


def test_a_process_is_not_charged_its_parents_memory_and_a_failure_gives_no_figure(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.timing import timed
    from dertrust.errors import DertrustError

    small = timed(sys.executable, "-c", "pass")
    large = timed(sys.executable, "-c", "b'x' * 50_000_000")
    assert small.peak_mb < 30 < 50 < large.peak_mb
    with pytest.raises(DertrustError, match="broken"):
        timed(sys.executable, "-c", "raise SystemExit('broken')", may_refuse=True)
