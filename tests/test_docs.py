"""The README and docs/ show commands that work, and point to things that exist."""

import importlib.util
import re
import shlex
import shutil
from contextlib import chdir
from datetime import date
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest

from dertrust.cli.main import build_parser, main
from dertrust.platform.project.sample import write_sample
from dertrust.synthetic.telemetry import wind_readings, write_export

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# These train, serve or need a registry, and tests/project and tests/registry run them. A layout's
# id comes from the user's own store.
ONLY_PARSED = {"init", "run", "up", "rollback", "--layout"}
# A placeholder such as STORE or [--fleet FILE], which makes a command a synopsis.
PLACEHOLDER = re.compile(r"\[|^[A-Z]{3,}\b")
IN_CHECKOUT = re.compile(r"(\.ci|benchmarks|dags|dertrust|docker|docs|examples|mlflow|tests)/\S*")
MADE_BY_THE_USER = {"docker/.env", "docker/compose.override.yaml"}

EXPORT = "la-haute-borne-data-2014-2015.csv"
EXPORT_COLUMNS = {
    "turbine": "Wind_turbine_name",
    "time": "Date_time",
    "power_kw": "P_avg",
    "wind_ms": "Ws_avg",
}
ACME_LOG = """\
ACME daily sheet
Unit: WT-07
Date: 2026-06-02
Model yield: 1412.6 kWh
Metered: 1.39 MWh
Operator's remark: none
Tripped: 0 h
"""


def blocks(page, *languages):
    return [code for language, code in BLOCK.findall(page.read_text()) if language in languages]


def prose(page):
    return BLOCK.sub("", page.read_text())


def shell_lines(page):
    lines = "".join(blocks(page, "", "sh", "bash")).replace("\\\n", " ").splitlines()
    return lines + re.findall(r"^ *\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)


def spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


def calls(program, lines):
    """The arguments of each line that starts `program`, up to a redirection, pipe or comment."""
    starts = re.compile(rf"\s*(?:\S*bin/)?{program}\s+(.*)", re.DOTALL)
    arguments = (found[1] for line in lines if (found := starts.fullmatch(line)))
    return [
        [*takewhile(lambda word: word not in (">", "|", "&&"), shlex.split(text, comments=True))]
        for text in arguments
    ]


def whole_commands(page):
    shown = calls("dertrust", shell_lines(page))
    return [words for words in shown if not any(map(PLACEHOLDER.search, words))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A project with the files that the pages name."""
    folder = tmp_path_factory.mktemp("docs")
    for name in ("examples", "mlflow"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "dvc.yaml", folder)

    sample = write_sample(folder / "sample", date(2026, 6, 8)).parent
    shutil.copy(sample / "power_curve.csv", folder)
    shutil.copytree(sample / "2026-06-07", folder / "drop")
    (folder / "drop/acme-17.txt").write_text(ACME_LOG)
    readings = wind_readings(np.random.default_rng(0), turbines=2, days=15).rename(EXPORT_COLUMNS)
    for place in (".", "drop", "candidate"):
        write_export(readings, folder / place / EXPORT)
    for name in ("fleet.yaml", "candidate.yaml"):
        (folder / name).write_text(blocks(ROOT / "docs/telemetry.md", "yaml")[0])
    return folder


@pytest.fixture(scope="module")
def stored_samples(samples):
    with chdir(samples):
        assert main(["score", "drop", "--fleet", "fleet.yaml", "--out", "store"]) == 0
    shutil.copytree(samples / "store", samples / "workspace/store")
    return samples


@pytest.mark.parametrize("page", [*filter(whole_commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, stored_samples, tmp_path, capfd):
    shutil.copytree(stored_samples, tmp_path, dirs_exist_ok=True)
    for words in whole_commands(page):
        if ONLY_PARSED.intersection(words):
            build_parser().parse_args(words)
        elif "--help" not in words:
            assert main(words) == 0, f"dertrust {shlex.join(words)}\n{capfd.readouterr().err}"


def test_the_readme_shows_how_to_score():
    assert "score" in {words[0] for words in whole_commands(ROOT / "README.md")}


@every_page
def test_every_command_and_option_that_is_mentioned_exists(page, capsys):
    for command, *rest in calls("dertrust", shell_lines(page) + spans(page)):
        if not PLACEHOLDER.search(command):
            with pytest.raises(SystemExit, match="0"):
                build_parser().parse_args([command, "--help"])
            offered = re.findall(r"--[\w-]+", capsys.readouterr().out)
            assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= set(offered), command


@every_page
def test_make_targets_modules_and_named_files_exist(page, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    lines = shell_lines(page) + spans(page)
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    asked = {word for words in calls("make", lines) for word in words if "=" not in word}
    assert asked <= set(targets)

    modules = [words[1] for words in calls("python", lines) if words[0] == "-m"]
    assert [name for name in modules if not importlib.util.find_spec(name)] == []

    named = {word for line in lines for word in line.split() if IN_CHECKOUT.fullmatch(word)}
    patterns = (name.replace("NAME", "*") for name in named - MADE_BY_THE_USER)
    assert [pattern for pattern in patterns if not any(ROOT.glob(pattern))] == []


@every_page
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
