"""A project of the first release. released/ holds its files exactly as that release wrote them.

The bundle there lacks only its reader's network and vocabulary, which take megabytes.
"""

import shutil
from pathlib import Path

import pytest

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.learning.corrections import correction_documents
from dertrust.platform.project.layout import Project
from dertrust.platform.project.scaffold import upgrade_project
from dertrust.platform.stages.prepare import load_params
from dertrust.readers.text.choosing import Calibration
from dertrust.trust.network import TrustNetwork

ROOT, RELEASED = Path(__file__).parents[2], Path(__file__).parent / "released"
COPIED = ("dags/scoring.py", "dags/training.py", "dvc.yaml", "mlflow/model.py")


@pytest.fixture
def project(tmp_path, save):
    for name in (*COPIED, "params.yaml"):
        save(name, (RELEASED / f"{name}.txt").read_bytes())
    return Project(tmp_path)


def up_to_date():
    return [name for name in COPIED if Path(name).read_bytes() == (ROOT / name).read_bytes()]


def edit(name):
    Path(name).write_bytes(Path(name).read_bytes() + b"# Ours.\n")
    return Path(name).read_bytes()


def test_unedited_copies_are_replaced_once_and_the_settings_still_load(project):
    assert upgrade_project(project) == [f"Replaced {name} with this release's." for name in COPIED]
    assert up_to_date() == list(COPIED)
    assert upgrade_project(project) == []
    assert load_params().gate.tolerance.varied.fields_wrong == 0.003


@pytest.mark.parametrize("name", COPIED)
def test_an_edited_copy_that_no_longer_fits_stops_a_run_until_it_is_upgraded(project, name, capsys):
    edited = edit(name)
    for command in ("run", "up", "rollback"):
        assert main([command]) == 2
        assert f"{name} was edited, and names dertrust" in capsys.readouterr().err
    assert up_to_date() == []

    assert main(["init", "--upgrade", "."]) == 0
    assert up_to_date() == list(COPIED)
    assert [path.read_bytes() for path in project.workspace.glob(f"backups/*/{name}")] == [edited]


def test_edited_copies_that_fit_are_left_alone(project):
    upgrade_project(project)
    for name in COPIED:
        edit(name)
    assert upgrade_project(project) == []


def test_a_checkout_is_left_alone(project):
    Path("dertrust").mkdir()
    assert upgrade_project(project, edited_too=True) == []


def test_a_released_correction_opens_whole(rng):
    shutil.copytree(RELEASED / "corrections", "corrections")
    row = correction_documents(Path("corrections"), 1, rng).row(0, named=True)
    assert row["text"].startswith("Anlage Süd\n")
    assert [row[name] for name in ("eg", "gaag", "foh", "fug", "pug")] == [1500, 1250, 1.5, 0, None]


def test_a_released_bundle_opens_whole():
    bundle = open_bundle(RELEASED / "bundle")
    network = TrustNetwork(bundle.trust_folder)
    assert list(network.trust([[1] * 5, [0.5] * 5]) >= network.theta) == [True, False]
    assert 0.75 < Calibration.load(bundle.reader_folder).threshold < 1
    assert bundle.provenance["reader"]["origin"]["settings"]["fit.steps"] == "300"
